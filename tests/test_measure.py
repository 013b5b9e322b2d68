import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy.spatial.distance import cdist

from napari_line_segments import detect, detect_points
from napari_line_segments.edit import from_segments
from napari_line_segments.measure.intensity import intensity_profiles
from napari_line_segments.measure.orientation import alignment, orientation_histogram
from napari_line_segments.measure.plots import plot_histogram, plot_profiles, plot_rose
from napari_line_segments.measure.solar import Limb
from napari_line_segments.measure.table import measure_segments


def ridge(angle, fwhm, shift=0):
    """A Gaussian ridge of height 1 through the middle of a picture, and 60 pixels of its axis."""
    axis = np.array([-np.sin(np.radians(angle)), np.cos(np.radians(angle))])
    across = (np.moveaxis(np.indices((128, 128)), 0, -1) - 64) @ [axis[1], -axis[0]] - shift
    return 0.5 ** ((2 * across / fwhm) ** 2), 64 + np.outer([-30, 30], axis)


def test_lengths_are_physical_and_pixels_are_kept_beside_them(line):
    table = measure_segments(detect(line, spacing=0.1), 7 * line, unit="µm")
    row = table.iloc[0]
    assert_allclose(row[["length", "width", "fwhm"]].tolist(), [4.1, 0.1, 0.1], atol=0.01)
    assert_allclose(sorted(row[["col0_px", "col1_px"]]), [9.5, 50.5], atol=0.1)
    assert (row.intensity_max, row.background) == pytest.approx((7, 0))
    units = table.attrs["units"]
    assert (units["fwhm"], units["angle"], units["col0_px"]) == ("um", "deg", "pix")


def test_a_profile_has_a_value_for_each_pixel_and_none_where_one_is_missing():
    image = np.ma.masked_equal(np.tile(np.arange(64, dtype=">i2"), (64, 1)), 30)
    result = from_segments([[(20, 50.5), (20, 9.5)]], ids=[5], spacing=2)
    profile = intensity_profiles(result, image)
    assert_allclose(profile.distance, 1 + 2 * np.arange(41))
    assert_allclose(profile.intensity[:19], np.arange(50, 31, -1))
    assert np.isnan(profile.intensity[20])
    assert set(profile.id) == {5}
    assert measure_segments(result, image).intensity_min[0] == pytest.approx(10)


@pytest.mark.parametrize("angle", [0, 20, 45, 90])
@pytest.mark.parametrize(("fwhm", "width"), [(3, 3), (7, 2), (7, 7), (7, 13), (16, 12)])
@pytest.mark.parametrize("sign", [1, -1])
def test_the_width_at_half_maximum_does_not_depend_on_the_mask(angle, fwhm, width, sign):
    image, ends = ridge(angle, fwhm)
    table = measure_segments(from_segments([ends], width), 5 + sign * image)
    assert table.fwhm[0] == pytest.approx(fwhm, rel=0.03, abs=0.25)
    assert table.background[0] == pytest.approx(5, abs=0.02)


def test_the_width_at_half_maximum_bears_noise_a_slope_and_a_crossing():
    image, ends = ridge(30, 6)
    image += 3 * ridge(100, 5)[0] + 0.005 * np.arange(128)[:, None]
    image += np.random.default_rng(0).normal(0, 0.1, image.shape)
    assert measure_segments(from_segments([ends], 6), image).fwhm[0] == pytest.approx(6, rel=0.1)


def test_a_step_and_a_blank_have_no_width_at_half_maximum():
    step = np.indices((64, 64))[0] > 20
    result = from_segments([[(21, 10), (21, 50)], [(50, 10), (50, 50)], [(99, 0), (99, 9)]], 2)
    assert measure_segments(result, step).fwhm.isna().all()


def test_a_segment_far_beyond_the_image_is_sampled_only_on_it():
    result = from_segments([[(1e12, 0), (2e12, 0)], [(20, -1e12), (20, 1e12)]])
    table = measure_segments(result, np.tile(np.arange(64), (64, 1)))
    assert_allclose(table.intensity_mean, [np.nan, 31.5], atol=0.5)
    assert table.border.all()


def test_a_rod_in_a_volume_with_deep_voxels():
    planes, rows, _ = np.indices((21, 41, 60))
    volume = 0.5 ** ((2 * np.hypot(2 * (planes - 10), rows - 20) / 8) ** 2)
    volume[..., :10] = volume[..., 50:] = 0
    row = measure_segments(detect(volume > 0.5, spacing=(2, 1, 1)), volume).iloc[0]
    assert (row.fwhm, row.straightness) == pytest.approx((8, 1), rel=0.02)
    assert not row.border


@pytest.mark.parametrize("bow", [0, 3])
def test_straightness_is_chord_over_arc(bow):
    columns = np.arange(200.0)
    rows = 30 + bow * (columns / 100 - 1) ** 2
    mask = np.pad(np.abs(np.arange(64)[:, None] - rows) < 5, 10)
    [row] = measure_segments(detect(mask)).itertuples()
    parabola = np.polyfit(*np.nonzero(mask.T), 2)
    assert row.sagitta == pytest.approx(parabola[0] * 100**2, abs=0.1)
    arc = np.hypot(1, np.diff(np.polyval(parabola, 10 + columns))).mean()
    assert 1 - row.straightness == pytest.approx(arc - 1, rel=0.2, abs=1e-6)


def test_the_border_flag_marks_the_edge_and_missing_pixels():
    image = np.zeros((64, 64))
    image[40:, 40:] = np.nan
    cases = {
        ((5, -0.5), (5, 20)): True,
        ((10, 0.5), (10, 62.5)): False,
        ((0, 30), (0, 50)): True,
        ((20, 20), (39.5, 50)): True,
        ((50, 10), (50, 30)): False,
    }
    assert measure_segments(from_segments(list(cases)), image).border.tolist() == [*cases.values()]


@pytest.mark.parametrize("dims", [2, 3])
def test_overlaps_agree_with_densely_sampled_rods(dims):
    rng = np.random.default_rng(dims)
    axes = rng.normal(size=(60, dims))
    axes[:20] = np.eye(dims)[0]
    axes /= np.linalg.norm(axes, axis=1, keepdims=True)
    middles, halves = rng.uniform(0, 600 / dims**1.5, (60, dims)), rng.uniform(3, 30, 60)
    widths = rng.uniform(1, 6, 60)
    cores = middles[:, None] + np.linspace(-1, 1, 200)[:, None] * (axes * halves[:, None])[:, None]
    gaps = np.array([[cdist(a, b).min() for a in cores] for b in cores]) + 99 * np.eye(60)
    expected = (gaps < (widths + widths[:, None]) / 2).any(axis=1)
    tips = cores[:, [0, -1]] + np.stack([-axes, axes], 1) * widths[:, None, None] / 2
    assert 5 < expected.sum() < 55
    assert_array_equal(measure_segments(from_segments(tips, widths)).overlap, expected)


def test_an_empty_result_has_the_usual_columns_and_can_be_plotted(line):
    blank, limb = np.zeros_like(line), Limb((-1000, 32), 1010, 0.1)
    table = measure_segments(detect(blank), blank, limb=limb)
    assert list(table) == list(measure_segments(detect(line), line, limb=limb))
    assert plot_histogram(table).axes[0].get_title() == "N = 0"
    assert plot_rose(table, "length").axes[0].get_title() == "N = 0"
    assert not plot_profiles(intensity_profiles(detect(blank), blank)).axes[0].lines


def test_a_point_set_is_measured_without_an_image(line):
    table = measure_segments(detect_points(np.argwhere(line)))
    assert table.straightness[0] == pytest.approx(1)
    assert "fwhm" not in table
    with pytest.raises(ValueError, match="one number a pixel in 2-D"):
        measure_segments(detect(line), np.zeros((64, 64, 3)))


def test_the_order_parameter():
    assert alignment([89, -89])[:3] == pytest.approx((0.9994, 90, 2), abs=1e-4)
    assert alignment([0, 90]).order == pytest.approx(0)
    assert alignment([0, 90, np.nan], [3, 1, 9])[:3] == pytest.approx((0.5, 0, 2))
    rng = np.random.default_rng(0)
    weights = rng.exponential(size=100)
    trials = [alignment(rng.uniform(-90, 90, 100), weights) for _ in range(300)]
    assert np.mean([x.order for x in trials]) == pytest.approx(trials[0].chance, rel=0.1)


@given(st.lists(st.floats(-90, 90), min_size=1), st.floats(-180, 180))
def test_turning_all_angles_keeps_their_order_and_their_count(angles, turn):
    assert alignment(np.add(angles, turn)).order == pytest.approx(alignment(angles).order, abs=1e-9)
    assert orientation_histogram(angles, start=turn)[0].sum() == len(angles)


def test_the_histogram_can_start_anywhere():
    totals, edges = orientation_histogram([89, -89], [1, 2])
    assert (totals[-1], totals[0], edges[0], len(totals)) == (1, 2, -90, 90)
    assert orientation_histogram([89, -89], [1, 2], start=0)[0][44:46].tolist() == [1, 2]


def test_plots_show_the_table():
    table = pd.DataFrame({"angle": [30, 30, -60], "length": [1, 3, 1.0], "width": 1 + 1e-16})
    table.attrs["units"] = {"length": "um"}
    axes = plot_histogram(table).axes[0]
    assert axes.get_xlabel() == "length (um)"
    assert axes.patches[0].get_data().values.tolist() == [2, 0, 0, 0, 1]
    petals = [x for x in plot_rose(table, "length").axes[0].patches if x.get_height()]
    found = {round(np.degrees(x.get_center()[0])): x.get_height() for x in petals}
    assert found == {30: 2, 210: 2, -60: 1, 120: 1}
