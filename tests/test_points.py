"""The default method on point sets."""

import numpy as np
import pytest
from drawing import bars, scatter, worst_miss

from napari_line_segments import Plsc, detect, detect_points
from napari_line_segments.inputs import points as inputs

ENDS = np.array([[(10, 10, 20), (90, 70, 60)], [(20, 90, 80), (80, 15, 10)]], float)


def cloud(seed, dims=2):
    rng = np.random.default_rng(seed)
    return np.vstack([scatter(rng, ENDS[..., :dims], 120, 0.6), rng.uniform(0, 100, (100, dims))])


@pytest.mark.parametrize("dims", [2, 3])
def test_segments_are_found_among_outliers_and_points_keep_their_order(dims):
    points = cloud(0, dims)
    result = detect_points(points)
    assert worst_miss(result.segments, ENDS[..., :dims]) < 4
    assert result.widths == pytest.approx([2.4, 2.4], rel=0.2)
    assert np.array_equal(result.points, points)
    first = result.labels[:120].max() if np.median(result.labels[:120]) else 0
    assert (result.labels == np.repeat([first, 1 - first, -1], [120, 120, 100])).mean() > 0.92


@pytest.mark.parametrize(("unit", "offset"), [(1e-9, 0), (1e7, -3e12), (1, 1e9)])
def test_unit_and_offset_do_not_matter(unit, offset):
    plain, moved = detect_points(cloud(1)), detect_points(cloud(1) * unit + offset)
    assert worst_miss((moved.segments - offset) / unit, plain.segments) < 1e-3
    assert np.array_equal(moved.labels, plain.labels)


def test_order_repeats_and_a_far_stray_do_not_matter():
    plain = detect_points(cloud(2))
    assert worst_miss(detect_points(np.tile(cloud(2)[::-1], (3, 1))).segments, plain.segments) == 0
    assert worst_miss(detect_points(np.vstack([cloud(2), (1e9, 0)])).segments, plain.segments) < 6


def test_a_gap_and_a_bend_part_segments():
    ends = [[(0, 0), (40, 0)], [(60, 0), (100, 0)], [(0, 30), (50, 38)], [(50, 38), (100, 30)]]
    points = scatter(np.random.default_rng(0), ends, 200, 0.5)
    assert worst_miss(detect_points(points).segments, ends) < 5
    bridged = detect_points(points[:400], Plsc(max_gap=25))
    assert worst_miss(bridged.segments, [[(0, 0), (100, 0)]]) < 2


def test_the_user_can_forbid_a_small_gap():
    points = scatter(np.random.default_rng(0), [[(0, 0), (48, 0)], [(52, 0), (100, 0)]], 150, 0.1)
    assert len(detect_points(points).segments) == 1
    assert len(detect_points(points, Plsc(max_gap=3)).segments) == 2


@pytest.mark.parametrize("count", [12, 5000])
def test_exactly_collinear_points_are_one_segment(count):
    for t in (np.linspace(0, 1, count), np.random.default_rng(0).random(count)):
        result = detect_points(np.outer(t, (3, 4)))
        assert worst_miss(result.segments, [np.outer((t.min(), t.max()), (3, 4))]) < 2 / count


def test_the_pixels_of_a_mask_are_treated_as_that_mask():
    mask = bars([[(10, 5), (50, 58)]], 7, (64, 64))
    result = detect_points(np.argwhere(mask) * 0.1 + 7)
    assert worst_miss((result.segments - 7) / 0.1, detect(mask).segments) < 0.2


@pytest.mark.parametrize("dims", [2, 3])
def test_uniform_points_and_a_round_cloud_are_not_segments(dims):
    rngs = map(np.random.default_rng, range(10))
    sets = [draw(size=(400, dims)) for rng in rngs for draw in (rng.random, rng.normal)]
    assert sum(len(detect_points(points).segments) for points in sets) <= 3


@pytest.mark.parametrize(
    "points", [np.empty((0, 2)), [[1, 2]], [[1, 2], [3, 4]], np.ones((999, 3))]
)
def test_too_few_places_give_an_empty_result(points):
    result = detect_points(points)
    assert result.segments.shape == (0, 2, np.shape(points)[1])
    assert result.labels.tolist() == [-1] * len(points)
    assert result.table().empty


def test_intervals_cover_the_truth_about_95_times_in_100():
    scores = []
    for seed in range(200):
        rng = np.random.default_rng(seed)
        line = scatter(rng, [[(50, 10), (50, 90)]], 60, 0.8)
        table = detect_points(np.vstack([line, rng.uniform(0, 100, (60, 2))])).table()
        row = table.loc[table.significance.idxmax()]
        offset = (row.row0 + row.row1) / 2 - 50
        scores.append((row.angle / row.angle_error, offset / row.position_error))
    assert np.mean(np.abs(scores) < 1.96, axis=0) == pytest.approx([0.945] * 2, abs=0.045)


@pytest.mark.parametrize(
    ("points", "cause"),
    [
        (np.zeros((5, 4)), r"shape \(N, 2\) or \(N, 3\), not \(5, 4\)"),
        ([[0, 0], [1, np.nan]], "row 1"),
        ([["a", "b"]], "real numbers"),
        (np.zeros((11, 2)), "11 points and the limit is 10"),
    ],
)
def test_bad_points_are_named(points, cause, monkeypatch):
    monkeypatch.setattr(inputs, "MAX_POINTS", 10)
    with pytest.raises((TypeError, ValueError), match=cause):
        detect_points(points)
