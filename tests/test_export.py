from dataclasses import replace
from zipfile import ZipFile

import numpy as np
import pandas as pd
import pytest
import tifffile
from astropy.table import Table
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from roifile import ROI_TYPE, ImagejRoi, roiread, roiwrite

from napari_line_segments import detect
from napari_line_segments.edit import from_segments
from napari_line_segments.io.export import label_image, write_labels, write_plot, write_table
from napari_line_segments.io.imports import read_points, read_segments
from napari_line_segments.io.rois import write_rois
from napari_line_segments.measure.plots import plot_rose
from napari_line_segments.measure.table import measure_segments

ENDS = [[(5, 10.5), (15, 90)], [(-2.25, 1200.5), (7, 8)]]
NOTES = ['=HYPERLINK("x", "y")', "größer 😀;\nnaïve \\n"]
WRITERS = {
    "a.csv": lambda result, *a, **k: write_table(measure_segments(result), *a, **k),
    "a.ecsv": lambda result, *a, **k: write_table(measure_segments(result), *a, **k),
    "a.FITS": lambda result, *a, **k: write_table(measure_segments(result), *a, **k),
    "a.zip": write_rois,
    "a.tif": lambda result, *a, **k: write_labels(result, (64, 64), *a, **k),
    "a.png": lambda result, *a, **k: write_plot(plot_rose(result.table()), *a, **k),
    "a.svg": lambda result, *a, **k: write_plot(plot_rose(result.table()), *a, **k),
}


@pytest.fixture
def annotated():
    fields = {"ids": [7, 3], "origins": ["edited", "detected"], "classes": ["007", ""]}
    return from_segments(ENDS, [0.25, 0.1], spacing=0.1, notes=NOTES, **fields)


def saved(tmp_path, text):
    path = tmp_path / "mine.csv"
    path.write_bytes(text if isinstance(text, bytes) else text.encode())
    return path


def roi(kind, points, **position):
    made = ImagejRoi.frompoints(points, **position)
    made.roitype = kind
    return made


@pytest.mark.parametrize("name", WRITERS)
def test_nothing_is_overwritten_unasked(tmp_path, annotated, name):
    path = tmp_path / name
    path.write_text("mine")
    with pytest.raises(FileExistsError, match="overwrite=True"):
        WRITERS[name](annotated, path)
    assert path.read_text() == "mine"
    WRITERS[name](annotated, path, overwrite=True)
    assert path.stat().st_size > 100
    assert list(tmp_path.iterdir()) == [path]
    with pytest.raises(ValueError, match="must end in"):
        WRITERS[name](annotated, tmp_path / "a.xls")


def test_a_failed_export_leaves_the_old_file(tmp_path, line):
    path = tmp_path / "labels.tif"
    path.write_text("mine")
    with pytest.raises(ValueError, match="outside an image"):
        write_labels(detect(line), (8, 8), path, overwrite=True)
    assert [x.read_text() for x in tmp_path.iterdir()] == ["mine"]


def test_an_empty_result_is_exported_with_the_usual_columns(tmp_path, line):
    for name, write in WRITERS.items():
        write(detect(0 * line), tmp_path / name)
    for name in ("a.ecsv", "a.FITS"):
        assert Table.read(tmp_path / name).colnames == list(measure_segments(detect(line)))
    for name in ("a.csv", "a.zip"):
        assert read_segments(tmp_path / name).segments.shape == (0, 2, 2)
    assert not tifffile.imread(tmp_path / "a.tif").any()


@pytest.mark.parametrize("name", ["a.ecsv", "a.fits"])
def test_astropy_reads_values_and_units(tmp_path, annotated, name):
    write_table(measure_segments(annotated, unit="µm"), tmp_path / name)
    table = Table.read(tmp_path / name)
    assert_allclose(table["width"].to("nm").value, [250, 100])
    assert (table["angle"].unit, table["row0_px"].unit) == ("deg", "pix")
    assert table["overlap"].dtype == bool
    assert "napari-line-segments" in str(table.meta)
    notes = [x.encode("unicode_escape").decode() for x in NOTES] if "fits" in name else NOTES
    assert list(table["note"]) == notes


def test_exports_name_their_axes(tmp_path):
    mask = np.zeros((40, 100), bool)
    mask[np.linspace(5, 15, 81).round().astype(int), np.arange(10, 91)] = True
    for name in ("a.csv", "a.zip"):
        WRITERS[name](detect(mask), tmp_path / name)
    [row], [line] = pd.read_csv(tmp_path / "a.csv").itertuples(), roiread(tmp_path / "a.zip")
    assert_allclose(
        sorted([(row.row0, row.col0), (row.row1, row.col1)]), [(5, 10), (15, 90)], atol=1
    )
    assert_allclose([line.x1, line.y1, line.x2, line.y2], [row.col0, row.row0, row.col1, row.row1])
    assert row.unit == "pix"


def test_imagej_lines_are_in_pixels_with_width_and_slice(tmp_path, line):
    write_rois(detect(line, spacing=0.1), tmp_path / "RoiSet.zip", plane=[7])
    [found] = roiread(tmp_path / "RoiSet.zip")
    assert_allclose(sorted(found.coordinates().tolist()), [(9.5, 20), (50.5, 20)], atol=0.1)
    assert (found.roitype, found.position) == (ROI_TYPE.LINE, 8)
    assert found.float_stroke_width == pytest.approx(1, abs=0.05)
    with pytest.raises(ValueError, match="lie in a plane"):
        write_rois(from_segments([[(0, 0, 0), (5, 5, 5)]]), tmp_path / "b.zip")


@pytest.mark.parametrize("name", ["a.csv", "a.ecsv", "a.zip"])
def test_an_export_reads_back_in_pixels(tmp_path, annotated, name):
    WRITERS[name](annotated, tmp_path / name)
    back = read_segments(tmp_path / name)
    assert_allclose(back.segments, ENDS)
    assert_allclose(back.widths, [2.5, 1])
    for field in ("ids", "origins", "classes", "notes"):
        assert_array_equal(getattr(back, field), getattr(annotated, field))


@given(st.text("=+-@'\", ;#\na1", max_size=6).map(str.strip))
def test_text_stays_text(tmp_path_factory, note):
    path = tmp_path_factory.mktemp("notes") / "a.csv"
    write_table(from_segments(ENDS, notes=note).table(), path)
    table = pd.read_csv(path, dtype={"note": str}, keep_default_na=False)
    assert not table.note[0].startswith(tuple("=+-@"))
    assert table.row0[1] == -2.25
    assert list(read_segments(path).notes) == [note, note]


def test_labels_are_ids_plus_one_and_follow_the_filters(tmp_path, cross):
    result = replace(detect(cross), ids=np.array([4, 70_000]))
    write_labels(result, cross.shape, tmp_path / "a.tif")
    labels = tifffile.imread(tmp_path / "a.tif")
    assert {labels[10, 10], labels[10, 54]} == {5, 70_001}
    assert np.count_nonzero(labels) == cross.sum() - 3
    filtered = replace(result, shown=np.array([True, False]))
    assert set(label_image(filtered, cross.shape).flat) == {0, 5}


def test_bare_segments_are_painted_at_their_width():
    expected = np.zeros((64, 40))
    expected[19:22, 10:] = 1
    assert_array_equal(label_image(from_segments([[(20, 9.5), (20, 50.5)]], 3), (64, 40)), expected)


@pytest.mark.parametrize(
    "text",
    [
        "row0,col0,row1,col1\n5,10.5,15,90\n-2.25,1200.5,7,8",
        "\ufeffFibres, 2\r\n\r\nX1;Y1;X2;Y2;\r\n10,5;5;90;15;\r\n;;;;\r\n1.200,5;-2,25;8;7\r\n",
        'sep=,\nRow 0,Column 0,Row 1,Column 1\n5,"10,5",15,90\n"\u22122,25","1 200,5",7,8\n',
        " \tx0 (px)\ty0 (px)\tx1 (px)\ty1 (px)\n1\t10.5\t5\t90\t15\n2\t1,200.5\t-2.25\t8\t7\n",
        "# x_start y_start x_end y_end\n 10.5  5 90 15\n# moved on\n1.2005e+03 -2.25 8 7\n",
        "x1|y1|x2|y2|width\n10.5|5|90|15|\nx1|y1|x2|y2|width\n1200.5|-2.25|8|7|NA\n",
        "n,x1,y1,x2,y2\n,px,px,px,px\n1,10.5,5,90,15\n2,1200.5,-2.25,8,7\nTotal,1211,2.75,98,22\n",
        "index,shape-type,vertex-index,axis-0,axis-1\n0,line,0,5,10.5\n0,line,1,15,90\n"
        "1,polygon,0,1,1\n1,polygon,1,2,2\n2,path,0,-2.25,1200.5\n2,path,1,7,8\n",
    ],
)
def test_segments_as_people_save_them(tmp_path, text):
    result = read_segments(saved(tmp_path, text))
    assert_allclose(result.segments, ENDS)
    assert_allclose(result.widths, 1)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Points\nX;Y;label\n1,5;2;a\n\n3;4;b\n", [(2, 1.5), (4, 3)]),
        ("index,axis-0,axis-1\n0,1.5,2\n", [(1.5, 2)]),
        (" ,Label,X,Y\n1,a,1,2\n2,Mean,1,2\n3,SD,0,0\n", [(2, 1)]),
        ("kind,x,y\nmax,1,2\nmax,3,4\n", [(2, 1), (4, 3)]),
        ("x,y,z\n1.234,2,3\n", [(3, 2, 1.234)]),
    ],
)
def test_points_come_in_array_order(tmp_path, text, expected):
    assert_allclose(read_points(saved(tmp_path, text)), expected)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "add a header"),
        ("1,2\n3,4\n", "add a header such as row,col"),
        ("x,y,X\n1,2,3\n", "two columns are called x"),
        ("x,y\n1,2\n\n3,\n", "line 4: y is ''"),
        ("x,y\n1,inf\n", "line 2: y is 'inf'"),
        ("x,y\n1,5,2,5\n", "line 2 has 4 cells"),
        ("x;y\n1,5;2.5\n", "line 2: x is '1,5'"),
        ("x;y\n1,234;2\n", "line 2: '1,234' may have decimals or thousands"),
        ("x;y\n1.234;2\n", "line 2: '1.234' may have decimals or thousands"),
        ('x,y,note\n1,2,"open\n3,4,b\n', "check the quotes"),
        ("x,y\n1,2\n".encode("utf-16"), "not UTF-8"),
        ("x,y,Slice\n1,2,1\n3,4,2\n", "spans 2 planes"),
    ],
)
def test_a_doubtful_file_is_refused_with_the_cause(tmp_path, text, cause):
    with pytest.raises(ValueError, match=f"^mine.csv: .*{cause}"):
        read_points(saved(tmp_path, text))


def test_the_decimal_mark_can_be_given(tmp_path):
    path = saved(tmp_path, "x;y\n1,234;2\n")
    assert [read_points(path, decimal=mark)[0, 1] for mark in ",."] == [1.234, 1234]


def test_a_mixed_roi_set_that_was_zipped_by_hand(tmp_path):
    path = tmp_path / "RoiSet.ZIP"
    rois = [
        roi(ROI_TYPE.POLYLINE, [(10, 5), (90, 15), (95, 40)], position=2),
        roi(ROI_TYPE.POLYLINE, [(1.5, 2), (3, 4)], z=4),
        roi(ROI_TYPE.POLYGON, [(0, 0), (0, 9), (9, 9)]),
        roi(ROI_TYPE.POINT, [(1.5, 2), (3, 4)]),
    ]
    roiwrite(path, rois)
    with ZipFile(path, "a") as archive:
        archive.writestr("__MACOSX/._a.roi", "not a ROI")
    result = read_segments(path, plane=[2])
    assert_allclose(result.segments, [[(5, 10), (15, 90)], [(15, 90), (40, 95)]])
    assert "left out: 2" in result.notices[0]
    assert_allclose(read_segments(path, plane=[4]).segments, [[(2, 1.5), (4, 3)]])
    assert_allclose(read_points(path), [(2, 1.5), (4, 3)])
    for plane, cause in ((None, "spans 2 planes"), ([0], "nothing on plane 0")):
        with pytest.raises(ValueError, match=cause):
            read_segments(path, plane=plane)


def test_a_roi_file_without_lines_says_why(tmp_path):
    roi(ROI_TYPE.POLYGON, [(0, 0), (0, 9), (9, 9)]).tofile(tmp_path / "a.roi")
    with pytest.raises(ValueError, match="only ROIs of the kind polygon"):
        read_segments(tmp_path / "a.roi")
    (tmp_path / "a.zip").write_text("PK")
    with pytest.raises(ValueError, match=r"a\.zip: it is damaged"):
        read_segments(tmp_path / "a.zip")
