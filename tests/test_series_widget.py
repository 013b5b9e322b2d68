"""Real clicks through a series: detect, track, correct, export, save and reopen."""

import threading

import dask.array as da
import npe2
import numpy as np
import pandas as pd
import pytest
import tifffile
from drawing import jets
from napari.layers import Tracks
from qtpy.QtCore import QPoint, Qt, QThreadPool
from qtpy.QtWidgets import QFileDialog

from napari_line_segments.plugin import series_of, tracks_of
from napari_line_segments.plugin.widgets.measure import PROFILES

LEFT, PATIENCE = Qt.MouseButton.LeftButton, 600_000  # ms; the first run may have to compile


class User:
    def __init__(self, viewer, qtbot, monkeypatch):
        self.viewer, self.qtbot, self.monkeypatch = viewer, qtbot, monkeypatch
        viewer.window.resize(1300, 950)

    def open(self, name):
        return self.viewer.window.add_plugin_dock_widget("napari-line-segments", name)[1]

    def press(self, button):
        self.qtbot.mouseClick(button.native, LEFT, pos=QPoint(8, button.native.height() // 2))

    def start(self, stack, axis=0, **looks):
        self.image = self.viewer.add_image(stack, name="jets", rgb=False, **looks)
        self.detector = self.open("Detect line segments")
        self.press(self.detector.inputs.frames.all_frames)
        self.detector.inputs.frames.axis.native.setCurrentIndex(axis)
        self.press(self.detector.detect_button)

    def track(self, stack, axis=0, **looks):
        self.start(stack, axis, **looks)
        self.qtbot.waitUntil(lambda: self.detector.detect_button.enabled, timeout=PATIENCE)
        self.viewer.window.remove_dock_widget(self.detector.native)
        self.lines = self.viewer.layers["jets series segments"]
        self.tracker = self.open("Track segments")
        self.act(self.tracker.track_button)
        return self.tracker

    def act(self, button):
        self.press(button)
        self.settle()

    def settle(self):
        self.qtbot.waitUntil(lambda: not self.tracker.is_busy, timeout=PATIENCE)

    def click(self, *place):
        self.viewer.dims.set_current_step(0, place[0])
        self.qtbot.wait(50)
        self.viewer.reset_view()
        canvas = self.viewer.window._qt_viewer.canvas
        transform = canvas.view.scene.node_transform(canvas._scene_canvas.scene)
        x, y = transform.map(self.image.data_to_world(place)[:0:-1])[:2]
        self.qtbot.mouseClick(canvas.native, LEFT, pos=QPoint(round(x), round(y)))
        self.settle()

    def write(self, button, path, kind=""):
        self.monkeypatch.setattr(QFileDialog, "getSaveFileName", lambda *_: (str(path), kind))
        self.press(button)
        return path

    def counts(self):
        return sorted(self.tracker.table.rows.table["detections"])


@pytest.fixture
def user(make_napari_viewer, qtbot, monkeypatch):
    viewer, manager = make_napari_viewer(show=True), npe2.PluginManager.instance()
    if "napari-line-segments" not in manager:
        manager.register(npe2.PluginManifest.from_distribution("napari-line-segments"))
    yield User(viewer, qtbot, monkeypatch)
    pool = QThreadPool.globalInstance()
    qtbot.waitUntil(lambda: pool.activeThreadCount() == 0, timeout=PATIENCE)
    qtbot.wait(20)


def test_frames_show_as_they_come_and_cancel_keeps_them(user):
    gate = threading.Event()

    def read(block, block_id=None):
        if block_id[0] == 6 and threading.current_thread() is not threading.main_thread():
            gate.wait(60)
        return block

    stack = da.from_array(jets(), (1, -1, -1)).map_blocks(read, meta=np.empty((0, 0, 0), bool))
    try:
        user.start(stack, contrast_limits=(0, 1))
        user.qtbot.waitUntil(lambda: user.viewer.dims.current_step[0] == 5, timeout=PATIENCE)
        lines = user.viewer.layers["jets series segments"]
        assert sorted(lines.features["length"].round()) == [35, 50]
        user.press(user.detector.cancel_button)
    finally:
        gate.set()
    assert user.detector.status.value.startswith("Cancelled.\nSegments: 10, in 6 of 8 frames.")
    assert list(series_of(lines).frames) == [0, 1, 2, 3, 4, 5]


def test_time_may_be_the_last_axis(user):
    widget = user.track(np.moveaxis(jets(), 0, -1), axis=2)
    assert (user.viewer.dims.displayed, user.counts()) == ((0, 1), [7, 7])
    points = user.viewer.layers["jets series points"]
    user.viewer.dims.set_current_step(2, 7)
    for hidden, frame in ((points, 1), (user.lines, 0)):  # napari does not slice hidden layers
        hidden.visible = False
        user.viewer.dims.set_current_step(2, frame)
    points.visible = True
    assert np.array_equal(points.data[:, :2], np.argwhere(jets()[0]))
    widget.table.selectRow(0)
    user.settle()
    assert widget.plot.canvas.figure.axes[0].get_title() == "Track 0"


def test_a_clicked_track_is_plotted_in_physical_units(user):
    widget = user.track(jets(), scale=(1, 72.5, 72.5), units=("pixel", "km", "km"))
    assert isinstance(user.viewer.layers["jets series tracks"], Tracks)
    user.qtbot.keyClicks(widget.cadence.native, "5")
    user.settle()
    user.click(1, 12, 15)
    assert "tip speed 43.5 km/s" in widget.summary.value
    canvas = widget.plot.canvas
    canvas.draw()
    [axes] = canvas.figure.axes
    x, y = axes.transData.transform((30, 1000)) / canvas.device_pixel_ratio
    user.qtbot.mouseClick(canvas, LEFT, pos=QPoint(round(x), canvas.height() - round(y)))
    assert user.viewer.dims.current_step[0] == 6
    [row] = user.lines.selected_data  # the selection has followed the track
    assert user.lines.features["length"][row] == pytest.approx(38 * 72.5, rel=0.01)


def test_tracks_are_split_joined_deleted_and_restored(user):
    widget = user.track(jets())
    user.click(5, 12, 15)
    user.act(widget.edits.split)
    assert user.counts() == [3, 4, 7]
    user.click(1, 12, 15)
    user.click(6, 12, 15)
    user.act(widget.edits.join)
    assert user.counts() == [7, 7]
    user.act(widget.edits.delete)
    assert (user.counts(), len(series_of(user.lines).table()), len(user.lines.data)) == ([7], 7, 1)
    user.act(widget.edits.undo)
    assert (user.counts(), len(user.viewer.layers["jets series tracks"].data)) == ([7, 7], 14)


def test_a_series_with_no_segments_has_no_tracks_until_one_is_drawn(user):
    widget = user.track(np.zeros((4, 64, 64), bool))
    assert (widget.summary.value.strip(), widget.status.value) == ("Tracks: 0.", "")
    user.lines.add_lines([[[1, 5, 5], [1, 5, 35]]])
    user.settle()
    paths = user.viewer.layers["jets series tracks"]
    user.click(1, 5, 20)
    user.act(widget.edits.delete)
    assert (user.counts(), paths.visible) == ([], False)


def test_edits_reach_the_tracks_and_every_file(user, tmp_path):
    widget = user.track(jets())
    user.click(7, 12, 15)
    user.qtbot.keyClicks(widget.edits.text.note.native, "jet")
    user.qtbot.keyClick(widget.edits.text.note.native, Qt.Key.Key_Return)
    editor, measurer = user.open("Edit segments"), user.open("Measure segments")
    user.viewer.window.remove_dock_widget(widget.native)  # the tracks follow edits without it
    user.press(editor.delete)
    paths = user.viewer.layers["jets series tracks"]
    user.qtbot.waitUntil(lambda: len(paths.data) == 13, timeout=60_000)
    widget = user.tracker = user.open("Track segments")
    user.settle()
    assert user.counts() == [6, 7]

    summary = pd.read_csv(user.write(widget.export, tmp_path / "tracks.csv"))
    assert summary.query("note == 'jet'")["detections"].tolist() == [6]
    table = pd.read_csv(user.write(measurer.export_button, tmp_path / "all.csv"))
    assert (len(table), table["track"].nunique(), table["intensity_max"].min()) == (13, 2, 1)
    profiles = pd.read_csv(user.write(measurer.export_button, tmp_path / "along.csv", PROFILES))
    keys = ["track", "frame", "id"]
    assert profiles[keys].drop_duplicates().values.tolist() == table[keys].values.tolist()
    labels = tifffile.imread(user.write(measurer.export_button, tmp_path / "all.tif"))
    assert np.array_equal(labels[:7] > 0, jets()[:7])

    before, paths = tracks_of(user.lines).summary, [tmp_path / f"{k}.segments" for k in range(3)]
    user.write(editor.save, paths[0])
    user.write(widget.save, paths[1])
    user.lines.save(str(paths[2]), plugin="napari-line-segments")
    for path in paths:
        *_, lines = user.viewer.open(path, plugin="napari-line-segments")
        assert tracks_of(lines).summary.equals(before)
    user.viewer.dims.set_current_step(0, 2)
    assert sorted(lines.features["length"].round()) == [26, 50]
    user.settle()
    user.qtbot.waitUntil(lambda: not measurer.is_busy, timeout=PATIENCE)
