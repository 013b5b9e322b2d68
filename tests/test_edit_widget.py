"""Real clicks and keys on the canvas, with the Edit widget open."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from qtpy.QtCore import QPoint, Qt

from napari_line_segments import Plsc, edit
from napari_line_segments.plugin import detect_layer
from napari_line_segments.plugin.layers.document import document_of
from napari_line_segments.plugin.widgets.edit import EditWidget

LEFT, Key, Modifier = Qt.MouseButton.LeftButton, Qt.Key, Qt.KeyboardModifier


class User:
    """Rows 10 and 30 are detected, 51 and 41 long. Row 50 is too short, and missed."""

    def __init__(self, viewer, qtbot):
        mask = np.zeros((64, 64), bool)
        mask[10, 5:56] = mask[30, 10:51] = mask[50, 20:41] = True
        self.viewer, self.qtbot, self.widget = viewer, qtbot, EditWidget(viewer)
        viewer.window.add_dock_widget(self.widget)
        self.image = viewer.add_image(mask, scale=(2, 2), translate=(100, -30))
        self.lines, self.points = detect_layer(viewer, self.image, Plsc(min_length=60))
        viewer.window.resize(1200, 800)
        qtbot.wait(50)
        viewer.reset_view()
        self.canvas = viewer.window._qt_viewer.canvas

    def at(self, place):
        transform = self.canvas.view.scene.node_transform(self.canvas._scene_canvas.scene)
        return QPoint(*map(round, transform.map(self.image.data_to_world(place)[::-1])[:2]))

    def drag(self, *places, modifier=Modifier.NoModifier):
        self.qtbot.mousePress(self.canvas.native, LEFT, modifier, self.at(places[0]))
        for place in np.linspace(places[0], places[-1], 3)[1:] if len(places) > 1 else ():
            self.qtbot.wait(30)  # napari drops moves that follow too closely
            self.qtbot.mouseMove(self.canvas.native, self.at(place))
        self.qtbot.wait(30)
        self.qtbot.mouseRelease(self.canvas.native, LEFT, modifier, self.at(places[-1]))

    click = drag

    def key(self, key, modifier=Modifier.NoModifier):
        self.qtbot.keyClick(self.canvas.native, key, modifier)

    def press(self, button):
        self.qtbot.mouseClick(button.native, LEFT)

    def column(self, name):
        return self.lines.features.sort_values("id")[name].tolist()


@pytest.fixture
def user(make_napari_viewer, qtbot):
    return User(make_napari_viewer(show=True), qtbot)


def test_adding_snaps_unless_told_not_to_and_keys_undo_it(user):
    user.key(Key.Key_N)
    for stroke in [[(51, 25)], [(52, 23), (49, 37)]]:
        user.drag(*stroke)
        assert_allclose(user.column("length"), [102, 82, 42], atol=0.3)
        user.key(Key.Key_Z, Modifier.ControlModifier)
        assert user.column("id") == [0, 1]
    user.click((20, 30))
    assert (len(user.lines.data), "no object" in user.widget.status.value) == (2, True)
    user.widget.snap.value = False
    user.drag((50, 25), (50, 35))
    assert user.column("length")[2] == pytest.approx(20, abs=1)
    assert user.column("origin") == ["detected", "detected", "drawn"]


def test_split_select_merge_drag_refit_and_delete(user):
    user.press(user.widget.tool_buttons["Split"])
    user.click((31, 20.5))
    assert_allclose(user.column("length"), [102, 60, 22], atol=0.3)
    user.press(user.widget.tool_buttons["Select"])
    user.click((30.6, 15))
    user.click((30.6, 40), modifier=Modifier.ShiftModifier)
    user.key(Key.Key_M)
    assert_allclose(user.column("length"), [102, 82], atol=0.3)
    user.drag((30, 9.5), (30, 42.5))
    assert user.column("length")[1] == pytest.approx(16, abs=1)
    user.press(user.widget.refit)
    assert user.column("origin") == ["detected", "edited", "detected"]
    user.press(user.widget.delete)
    assert user.column("id") == [0, 3]
    user.press(user.widget.merge)
    assert "no segment is selected" in user.widget.status.value


def test_text_goes_to_the_segment_that_it_was_typed_for(user, qtbot):
    user.lines.selected_data = {0}
    qtbot.keyClicks(user.widget.text.class_.native, "jet")
    qtbot.keyClick(user.widget.text.class_.native, Key.Key_Return)
    qtbot.keyClicks(user.widget.text.note.native, "no Enter")
    user.lines.selected_data = {1}
    assert user.widget.text.note.value == ""
    user.key(Key.Key_C)
    assert (user.column("class"), user.column("note")) == (["jet", "jet"], ["no Enter", ""])


def test_sliders_hide_and_show_and_a_drag_is_one_step(user, qtbot):
    slider = user.widget.filters.sliders["length"]
    for handles, left in [((90, slider.maximum()), [0]), ((0, 90), [1]), ((0, 10), [])]:
        slider.setValue(handles)
        qtbot.waitUntil(lambda left=left: user.column("id") == left)
    assert "2 hidden" in user.widget.summary.value
    user.press(user.widget.undo)
    assert (user.column("id"), slider.value()) == ([0, 1], (0, slider.maximum()))
    user.widget.filters.sliders["angle"].setValue((-10, 10))
    user.widget.filters.outside.setChecked(True)
    qtbot.waitUntil(lambda: user.column("id") == [])
    user.press(user.widget.show_all)
    assert user.column("id") == [0, 1]


def test_the_tools_follow_the_layer_and_go_with_the_dock(user):
    user.viewer.layers.remove(user.lines)
    assert not user.widget.merge.enabled
    assert "no segments yet" in user.widget.summary.value
    user.viewer.layers.append(user.lines)
    again, _ = detect_layer(user.viewer, user.image)
    assert user.widget.tools.lines is again
    user.viewer.window.remove_dock_widget(user.widget.native)
    assert not again.keymap
    again.mode = "add_line"
    assert len(again.mouse_drag_callbacks) == 1


def test_a_flat_result_is_edited_and_rerun_in_the_3d_view(make_napari_viewer, cross):
    viewer = make_napari_viewer(show=True)
    source = viewer.add_image(cross)
    lines, _ = detect_layer(viewer, source)
    viewer.dims.ndisplay = 3
    document_of(lines).apply(edit.split, (20, 20))
    document_of(lines).undo()
    document_of(lines).redo()
    assert len(lines.data) == len(lines.features) == 3
    lines, _ = detect_layer(viewer, source)
    for ndisplay in (3, 2, 3):
        viewer.dims.ndisplay = ndisplay
        assert viewer.screenshot(flash=False).any()
    assert sorted(lines.features.origin) == ["detected", "edited", "edited"]


def test_points_that_were_hidden_during_an_edit_show_its_colours(make_napari_viewer, line):
    viewer = make_napari_viewer(show=True)
    lines, points = detect_layer(viewer, viewer.add_image(line))

    def is_coloured():
        return (np.ptp(viewer.screenshot(flash=False)[..., :3], axis=2) > 100).any()

    assert is_coloured()
    points.visible = False
    lines.remove([0])
    points.visible = True
    assert not is_coloured()
