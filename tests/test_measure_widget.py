"""The Measure widget, and what it does to layers and files."""

import dask.array as da
import numpy as np
import pandas as pd
import pytest
import tifffile
from astropy.io import fits
from astropy.table import Table
from numpy.testing import assert_allclose, assert_array_equal
from qtpy.QtCore import Qt
from qtpy.QtWidgets import QFileDialog
from roifile import roiread

from napari_line_segments import edit, samples
from napari_line_segments.plugin import detect_layer, load_layers, measuring, save_layer
from napari_line_segments.plugin.importing import import_points, import_segments
from napari_line_segments.plugin.layers.document import document_of
from napari_line_segments.plugin.measuring import measure_layer
from napari_line_segments.plugin.widgets import limb_form, measure_plot
from napari_line_segments.plugin.widgets.measure import EXPORTS, PLOTS, MeasureWidget


@pytest.fixture
def widget(model, qtbot):
    widget = MeasureWidget(model)
    qtbot.addWidget(widget.native)
    widget.show()
    return widget


@pytest.fixture
def table(widget, qtbot):
    """Waits for the widget to catch up, and gives what it shows."""

    def wait():
        qtbot.waitUntil(lambda: not widget.is_busy, timeout=60_000)
        return widget.table.rows.table

    return wait


@pytest.fixture
def press(widget, qtbot, monkeypatch, tmp_path):
    """Clicks a button, and answers its file dialog."""

    def click(button, name=None, kind=""):
        answer = (str(tmp_path / name) if name else "", kind)
        for dialog in ("getSaveFileName", "getOpenFileName"):
            monkeypatch.setattr(QFileDialog, dialog, lambda *_: answer)
        qtbot.mouseClick(button.native, Qt.MouseButton.LeftButton)
        return widget.status.value

    return click


def test_the_table_and_the_plot_follow_every_edit(model, widget, table, cross):
    assert table().empty
    assert "no segments yet" in widget.summary.value
    lines, _ = detect_layer(model, model.add_image(9 * cross, scale=(2, 2), units="um"))
    assert_allclose(table().length, 2 * 45 * 2**0.5, rtol=0.02)
    assert "overlap 2" in widget.summary.value
    assert "Order parameter 0.00" in widget.summary.value
    widget.plot.kind.value = "length"
    lines.selected_data = {0}
    lines.remove_selected()
    assert table().id.tolist() == [1]
    [axes] = widget.plot.figure.axes
    assert (axes.get_title(), axes.get_xlabel()) == ("N = 1", "length (um)")
    document_of(lines).undo()
    assert len(table()) == 2
    document_of(lines).apply(edit.filter_segments, angle=(0, 90))
    assert_allclose(table().angle, [45], atol=1)
    model.layers.clear()
    assert table().empty


def test_a_picked_row_selects_its_segment_and_its_profile(model, widget, table, cross):
    lines, _ = detect_layer(model, model.add_image(cross))
    table()
    widget.plot.kind.value = measure_plot.PROFILES
    assert len(widget.plot.figure.axes[0].lines) == 2
    widget.table.sortByColumn(list(table()).index("id"), Qt.SortOrder.DescendingOrder)
    widget.table.selectRow(0)
    assert set(lines.selected_data) == {1}
    assert [x.get_label() for x in widget.plot.figure.axes[0].lines] == ["1"]


@pytest.mark.parametrize("way", [limb_form.HEADER, limb_form.TYPED, limb_form.CLICKED])
def test_each_way_to_give_the_limb(model, widget, table, press, way):
    cards = {"CTYPE1": "HPLN-TAN", "CTYPE2": "HPLT-TAN", "CRPIX1": 33, "CRPIX2": -999}
    header = fits.Header(cards | {"CDELT1": 0.95, "CDELT2": 0.95, "RSUN_OBS": 959.5})
    placement = {"scale": (0.95, 0.95), "units": "arcsec", "translate": (7, -3)}
    image = model.add_image(np.eye(64), metadata={"fits_header": header}, **placement)
    lines, _ = detect_layer(model, image)
    document_of(lines).apply(edit.move, [0], [[(10, 32), (47.6, 45.7)]])
    widget.limb.way.value = way
    if way == limb_form.TYPED:
        assert table().empty
        assert "centre and radius" in widget.summary.value
        for control, value in zip(widget.limb.circle, ("-1000", "32", "1010"), strict=True):
            control.value = value
    elif way == limb_form.CLICKED:
        press(widget.limb.click_button)
        assert table().empty
        points = model.layers.selection.active
        for turn in (-0.03, 0, 0.03):
            world = image.data_to_world((1010 * np.cos(turn) - 1000, 1010 * np.sin(turn) + 32))
            points.add(points.world_to_data(world))
    [row] = table().itertuples()
    assert (row.foot_row, row.foot_col, row.inclination) == pytest.approx((10, 32, 20), abs=0.05)
    assert row.length_km == pytest.approx(40 * 0.95 * 725, rel=0.002)
    for _ in range(2):
        press(widget.limb.show_button)
    [arc] = (x for x in model.layers if x.name.startswith("limb outline"))
    assert_allclose(arc.data[:, 0, 0], 9.75, atol=0.3)
    if way == limb_form.TYPED:
        widget.limb.circle.radius.value = "1015"
        assert table().foot_height_arcsec[0] == pytest.approx(-5 * 0.95)
        assert_allclose(model.layers["limb outline"].data[:, 0, 0], 14.75, atol=0.3)


def test_a_plane_of_a_lazy_stack_is_exported_in_every_form(model, widget, press, line, tmp_path):
    stack = da.from_array(line * (np.arange(9) == 7)[:, None, None], chunks=(1, 64, 64))
    image = model.add_image(stack, scale=(1, 0.1, 0.1), units="um", contrast_limits=(0, 1))
    model.dims.set_point(0, 7)
    detect_layer(model, image)
    for name, kind in zip("abcdef", EXPORTS, strict=True):
        assert press(widget.export_button, name, kind).startswith("Wrote")
    assert pd.read_csv(tmp_path / "a.csv").unit[0] == "um"
    for name in ("b.ecsv", "c.fits"):
        assert Table.read(tmp_path / name)["fwhm"].to("nm").value == pytest.approx([100])
    [roi] = roiread(tmp_path / "d.zip")
    assert (roi.position, roi.y1, roi.x1 + roi.x2) == pytest.approx((8, 20, 60), abs=0.1)
    assert_array_equal(tifffile.imread(tmp_path / "e.tif"), line)
    assert len(pd.read_csv(tmp_path / "f.csv")) == 41
    for name in ("a.csv", "d.zip"):
        assert press(widget.segments_button, name) == f"Read 1 from {name}."
        assert_allclose(
            np.sort(model.layers[-1].data[0], 0), [(7, 20, 9.5), (7, 20, 50.5)], atol=0.1
        )
        assert_allclose(model.layers[-1].features[["length", "width"]], [(4.1, 0.1)], atol=0.01)
        assert widget.image.value is image


def test_a_file_is_replaced_only_if_the_user_agrees(
    model, widget, table, press, line, tmp_path, replies
):
    detect_layer(model, model.add_image(line))
    table()
    for button, kind, name in (
        (widget.export_button, EXPORTS[0], "a.csv"),
        (widget.plot.save_button, PLOTS[1], "a.svg"),
    ):
        (tmp_path / name).write_text("mine")
        assert press(button) == ""
        replies.extend(["No", "Yes"])
        assert press(button, "a", kind) == ""
        assert (tmp_path / name).read_text() == "mine"
        assert press(button, "a", kind) == f"Wrote {name}."
        assert press(button, name, kind) == f"Wrote {name}."
    assert "<svg" in (tmp_path / "a.svg").read_text()


def test_a_layers_name_is_not_offered_as_a_path(model, widget, click, line, monkeypatch):
    detect_layer(model, model.add_image(line, name="BBSO/GST"))
    offered = []
    monkeypatch.setattr(QFileDialog, "getSaveFileName", lambda *x: offered.append(x[2]) or ("", ""))
    click(widget.export_button)
    assert offered == ["BBSO GST segments"]


def test_a_reopened_result_takes_up_its_image_when_that_comes(model, widget, table, line, tmp_path):
    path = save_layer(
        detect_layer(model, model.add_image(line, name="a"))[0], tmp_path / "a.segments"
    )
    model.layers.clear()
    model.layers.extend(load_layers(path))
    model.add_image(line, name="other")
    assert "fwhm" not in table()
    model.add_image(line, name="a")
    assert_allclose(table().fwhm, 1, atol=0.1)


def test_points_are_imported_to_detect_in(model, widget, press, tmp_path):
    (tmp_path / "a.csv").write_text("X;Y\n" + "".join(f"{x},5;20\n" for x in range(10, 50)))
    assert press(widget.points_button, "a.csv") == "Read 40 from a.csv."
    lines, _ = detect_layer(model, model.layers["a"])
    assert_allclose(np.sort(lines.data[0], axis=0), [(20, 10), (20, 50)], atol=1)
    assert "a.csv: no line names the columns" in press(widget.segments_button, "a.csv")


def test_a_file_in_physical_units_lands_on_the_right_pixels(model, line, tmp_path):
    path = tmp_path / "a.csv"
    path.write_text("x1 (nm),y1 (nm),x2 (nm),y2 (nm),width\n1000,2000,5000,2000,300\n")
    image = model.add_image(line, scale=(0.1, 0.1), units="um")
    lines = import_segments(model, path, image)
    assert_allclose(lines.data, [[(20, 10), (20, 50)]])
    assert_allclose(lines.features.width, 0.3)
    assert measure_layer(import_segments(model, path)).table.attrs["units"]["length"] == "nm"
    (tmp_path / "b.csv").write_text("x,y\nµm,µm\n1,2\n", encoding="utf-8")
    assert_allclose(import_points(model, tmp_path / "b.csv", image).data, [(20, 10)])
    image.units = ("pixel", "pixel")
    with pytest.raises(ValueError, match="is in nm, but 'line' is not"):
        import_segments(model, path, image)


def test_swapped_axes_and_a_stretch_are_exported_as_they_lie(model, tmp_path):
    mask = np.zeros((40, 100), bool)
    mask[np.linspace(5, 15, 81).round().astype(int), np.arange(10, 91)] = True
    image = model.add_image(mask, scale=(2, 0.5))
    model.dims.order = (1, 0)
    measure_layer(detect_layer(model, image)[0], image).export(tmp_path / "a.csv")
    table = pd.read_csv(tmp_path / "a.csv")
    assert_allclose(np.sort(table[["row0_px", "row1_px"]]), [(5, 15)], atol=1)
    assert_allclose(np.sort(table[["col0", "col1"]]), [(5, 45)], atol=1)


def test_intensities_come_only_from_an_image_on_the_same_pixels(model, line):
    lines, _ = detect_layer(model, model.add_image(line))
    colour = model.add_image(np.uint8(line[..., None] * [30, 60, 90]), rgb=True)
    assert measure_layer(lines, colour).table.intensity_max[0] == pytest.approx(60)
    with pytest.raises(ValueError, match="does not lie on the segments' pixels"):
        measure_layer(lines, model.add_image(line, translate=(3, 0)))


def test_layers_and_a_worker_may_outlive_the_window(model, qtbot, cross):
    lines, _ = detect_layer(model, model.add_image(cross))
    widget = MeasureWidget(model)
    widget.measure()
    with qtbot.waitSignal(widget.native.destroyed):
        widget.native.deleteLater()
    document_of(lines).apply(edit.delete, [0])
    model.add_image(cross)
    model.layers.clear()
    qtbot.waitUntil(lambda: not widget.is_busy, timeout=60_000)
    assert len(lines.data) == 1


@pytest.mark.parametrize("method", ["plsc", "spcls"])
def test_after_an_edit_only_its_neighbours_are_measured(model, widget, table, monkeypatch, method):
    image = model.add_image(np.tile(samples.spicules(), 3), scale=(2, 2))
    lines, _ = detect_layer(model, image, method)
    table()
    document, counts, whole = document_of(lines), [], measuring.measure_segments

    def counted(result, **keywords):
        counts.append(len(result.ids))
        return whole(result, **keywords)

    monkeypatch.setattr(measuring, "measure_segments", counted)
    ends = document.result.segments
    for step in [
        lambda: document.apply(edit.delete, 3),
        lambda: document.apply(edit.split, ends[0].mean(axis=0), 0),
        lambda: document.apply(edit.move, 5, ends[5] + 2),
        document.undo,
        lambda: document.apply(edit.annotate, 7, note="seen"),
        lambda: document.apply(edit.filter_segments, length=(170, None)),
        lambda: document.apply(edit.merge, [0, document.result.ids[-1]]),
    ]:
        counts.clear()
        step()
        table()
        assert sum(counts) <= 40
        expected = measure_layer(lines, image).table
        pd.testing.assert_frame_equal(widget.measurement.table, expected)
        assert widget.measurement.table.attrs == expected.attrs
    image.data = 7.0 * image.data
    assert table().intensity_max.max() == pytest.approx(7)


def test_the_table_follows_edits_down_to_no_segments_and_back(model, table, cross):
    lines, _ = detect_layer(model, model.add_image(cross))
    document = document_of(lines)
    assert len(table()) == 2
    document.apply(edit.delete, [0, 1])
    assert (len(table()), "fwhm" in table()) == (0, True)
    document.undo()
    for row in (2, 4):  # over no points
        document.apply(edit.add_line, [(row, 20), (row, 25)], snap=False)
        assert table().origin.iloc[-1] == "drawn"
    assert table().id.tolist() == [0, 1, 2, 3]
