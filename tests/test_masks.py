"""The default method on the cases that trip other detectors."""

import numpy as np
import pytest
from drawing import bars, hairlines, worst_miss
from scipy import ndimage
from skimage.draw import circle_perimeter, disk, line_nd

from napari_line_segments import Plsc, detect
from napari_line_segments.inputs import masks

H = [[(20, 9.5), (20, 50.5)]]


def test_a_row_of_pixels_is_measured_tip_to_tip(line):
    result = detect(line)
    assert worst_miss(result.segments, H) < 1e-6
    assert result.widths == pytest.approx([1], abs=1e-3)
    assert result.converged
    assert (result.labels == 0).all()


def test_a_thick_bar_is_one_segment_and_its_outline_is_its_sides():
    bar = np.zeros((64, 64), bool)
    bar[28:35, 8:56] = True
    result = detect(bar)
    assert worst_miss(result.segments, [[(31, 7.5), (31, 55.5)]]) < 0.1
    assert result.widths == pytest.approx([7], abs=0.2)
    sides = detect(bar & ~ndimage.binary_erosion(bar), Plsc(min_length=10))
    assert worst_miss(sides.segments, [[(28, 7.5), (28, 55.5)], [(34, 7.5), (34, 55.5)]]) < 1


@pytest.mark.parametrize("phase", range(1, 7))
def test_small_holes_are_bridged(line, phase):
    line[20, 10 + phase : 49 : 8] = line[20, 11 + phase : 50 : 8] = False
    assert worst_miss(detect(line).segments, H) < 1 + 3 * (phase in (1, 6))


def test_a_long_gap_parts_two_segments_unless_the_user_bridges_it():
    mask = hairlines(((20, 2), (20, 17)), ((20, 46), (20, 61)))
    assert worst_miss(detect(mask).segments, [[(20, 2), (20, 17)], [(20, 46), (20, 61)]]) < 1
    assert worst_miss(detect(mask, Plsc(max_gap=28)).segments, [[(20, 2), (20, 61)]]) < 1
    assert len(detect(mask, Plsc(max_gap=27)).segments) == 2


def test_the_user_can_forbid_a_small_gap(line):
    line[20, 29:31] = False
    assert len(detect(line).segments) == 1
    assert len(detect(line, Plsc(max_gap=1)).segments) == 2


@pytest.mark.parametrize(
    "ends",
    [
        [((10, 10), (54, 54)), ((10, 54), (54, 10))],
        [((32, 4), (32, 60)), ((25, 6), (39, 58))],
    ],
)
def test_crossing_lines_stay_whole_and_share_the_crossing(ends):
    result = detect(hairlines(*ends))
    assert worst_miss(result.segments, ends) < 1
    crossing = (result.points == 32).all(axis=1)
    assert result.memberships.toarray()[crossing][0] == pytest.approx([0.5, 0.5], abs=0.1)


def test_a_hash_is_four_segments():
    ends = [[(k, 4.5), (k, 58.5)] for k in (20, 40)] + [[(4.5, k), (58.5, k)] for k in (20, 40)]
    assert worst_miss(detect(bars(ends, 3, (64, 64))).segments, ends) < 0.5


@pytest.mark.parametrize("gap", [4, 3, 2, 1])
def test_parallel_bars_are_told_apart_by_one_pixel(gap):
    ends = [[(row, 4.5), (row, 58.5)] for row in (20, 23 + gap)]
    result = detect(bars(ends, 3, (64, 64)))
    assert worst_miss(result.segments, ends) < 0.5
    assert result.widths == pytest.approx([3, 3], abs=0.2)


@pytest.mark.parametrize("radius", [3, 5, 8, 11])
def test_a_disc_is_not_a_segment(line, radius):
    blob = np.zeros_like(line)
    blob[disk((45, 32), radius)] = True
    assert len(detect(blob).segments) == 0
    assert worst_miss(detect(blob | line).segments, H) < 1


def test_speckle_is_not_segments_and_does_not_hide_one(line):
    noise = np.random.default_rng(0).random((100, 64, 64)) < 0.02
    assert sum(len(detect(mask).segments) for mask in noise) <= 3
    misses = np.array([worst_miss(detect(mask | line).segments, H) for mask in noise])
    assert (misses < 1.6).mean() >= 0.85
    assert (misses < 6).mean() >= 0.97


def test_an_excluded_column_is_neither_a_segment_nor_a_gap():
    mask, exclude = hairlines(((10, 5), (50, 58))), np.zeros((64, 64), bool)
    mask[:, 30] = exclude[:, 26:35] = True
    assert worst_miss(detect(mask, exclude=exclude).segments, [[(10, 5), (50, 58)]]) < 1
    assert len(detect(mask).segments) == 2


def test_a_segment_ends_where_the_known_pixels_end():
    mask, exclude = bars([[(30, 4.5), (30, 58.5)]], 7, (64, 64)), np.zeros((64, 64), bool)
    exclude[:, :20] = True
    assert worst_miss(detect(mask, exclude=exclude).segments, [[(30, 19.5), (30, 58.5)]]) < 0.2


def test_a_small_ring_and_blobs_of_smooth_noise_are_not_segments():
    ends = [[(20, 10), (150, 180)]]
    mask = bars(ends, 3, (200, 200))
    mask[circle_perimeter(40, 150, 8)] = True
    assert worst_miss(detect(mask).segments, ends) < 1.3
    noise = ndimage.gaussian_filter(np.random.default_rng(0).normal(size=(200, 200)), 1.5)
    assert worst_miss(detect(mask | (noise > 1.9 * noise.std())).segments, ends) < 6


def test_hairlines_one_pixel_apart_stay_apart():
    mask = np.zeros((30, 300), bool)
    mask[5:25:2, 10:290] = True
    assert (
        worst_miss(detect(mask).segments, [[(r, 9.5), (r, 289.5)] for r in range(5, 25, 2)]) < 0.1
    )


def test_the_shortest_length_is_fair_to_diagonals():
    mask = hairlines(((10, 5), (10, 55)), ((20, 10), (55, 45)))
    assert len(detect(mask, Plsc(min_length=40)).segments) == 2
    dropped = detect(mask, Plsc(min_length=55))
    assert dropped.memberships.shape == (mask.sum(), 0)
    assert (dropped.labels == -1).all()


@pytest.mark.parametrize("width", [1.2, 3, 7])
def test_length_and_width_show_no_trend_with_angle(width):
    for angle in np.radians(np.arange(0, 180, 3)):
        half = 22 * np.array([np.sin(angle), np.cos(angle)])
        ends = np.array([[-half, half]]) + np.array([31.3, 32.2])
        result = detect(bars(ends, width, (64, 64)))
        assert worst_miss(result.segments, ends) < 1.4, np.degrees(angle)
        assert result.widths == pytest.approx([width], abs=0.6), np.degrees(angle)


@pytest.mark.parametrize("width", [1, 3, 7])
@pytest.mark.parametrize("value", [True, np.uint8(255), 1.0])
def test_no_setting_is_needed_at_any_width(width, value):
    ends = [[(8, 5.5), (8, 58.5)], [(20, 8), (56, 20)], [(24, 56), (54, 34)]]
    result = detect(bars(ends, width + 0.01, (64, 64)) * value)
    assert worst_miss(result.segments, ends) < 1.5
    assert result.widths == pytest.approx([width] * 3, abs=0.4)


def test_widths_can_be_limited_both_ways(line):
    line[37:44, 10:51] = True
    assert detect(line, Plsc(min_width=3)).widths == pytest.approx([7], abs=0.2)
    thin = detect(line, Plsc(max_width=3))
    assert thin.widths == pytest.approx([1], abs=1e-3)
    assert (thin.labels == np.where(thin.points[:, 0] == 20, 0, -1)).all()


def test_rods_that_meet_end_to_end_are_two():
    axis = hairlines(((30, 15), (30, 60)), ((30, 76), (30, 125)), shape=(60, 140))
    result = detect(ndimage.distance_transform_edt(~axis) <= 7.5)
    assert worst_miss(result.segments, [[(30, 7.5), (30, 67.5)], [(30, 68.5), (30, 132.5)]]) < 2.5


def test_a_streak_only_denser_than_the_speckle_is_found_whole():
    ends = [[(20, 30), (170, 160)]]
    chance = np.where(bars(ends, 4, (200, 200)), 0.4, 0.06)
    masks = np.random.default_rng(1).random((20, 200, 200)) < chance
    assert np.mean([worst_miss(detect(mask).segments, ends) < 12 for mask in masks]) >= 0.8


@pytest.mark.parametrize("spacing", [(1, 1, 1), (3, 1, 1), (0.5, 0.2, 0.2)])
def test_rods_in_a_volume_are_measured_in_the_unit_of_spacing(spacing):
    unit = spacing[2]
    ends = unit * np.array(
        [[(8, 8, 8), (52, 40, 20)], [(30, 8, 50), (33, 55, 10)], [(6, 52, 52), (54, 52, 50)]]
    )
    shape = (round(60 * unit / spacing[0]), 64, 64)
    result = detect(bars(ends, 6 * unit, shape, spacing), spacing=spacing)
    assert worst_miss(result.segments * spacing, ends) < 2.5 * unit
    assert result.widths == pytest.approx([6 * unit] * 3, rel=0.15)


@pytest.mark.parametrize(
    "mask",
    [
        np.indices((200, 200)).sum(0) % 2 == 0,
        np.random.default_rng(0).random((200, 200)) < 0.5,
        np.pad(np.ones((180, 180), bool), 10),
    ],
    ids=["checkerboard", "half-full noise", "block"],
)
def test_dense_masks_hold_no_segment(mask):
    assert len(detect(mask).segments) == 0


def test_hairlines_in_a_volume_are_found_in_any_direction():
    steps = [
        (1, 1, 0),
        (1, 1, 1),
        (0, 1, -1),
        (1, 0, 0),
        *np.random.default_rng(0).normal(size=(40, 3)),
    ]
    for step in steps:
        ends = np.rint(40 + np.outer((-35, 35), step) / np.abs(step).max())
        mask = np.zeros((81, 81, 81), bool)
        mask[line_nd(*ends, endpoint=True)] = True
        assert worst_miss(detect(mask).segments, [ends]) < 2, step


def test_too_many_pixels_are_refused(line, monkeypatch):
    monkeypatch.setattr(masks, "MAX_PIXELS_ON", 40)
    with pytest.raises(ValueError, match="41 foreground pixels and the limit is 40: crop"):
        detect(line)


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ({"method": "hough"}, "method must be one of 'plsc'"),
        ({"seed": -1}, "seed"),
        ({"spacing": (1, 0)}, "spacing"),
        ({"spacing": (1, 1, 1)}, "spacing"),
    ],
)
def test_a_bad_argument_is_named(line, arguments, cause):
    with pytest.raises(ValueError, match=cause):
        detect(line, **arguments)
