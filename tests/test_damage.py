"""Strokes that noise or a threshold has damaged still come out one each."""

from itertools import pairwise

import numpy as np
import pytest
from drawing import bars, hairlines, worst_miss
from scipy import ndimage
from skimage.draw import disk

from napari_line_segments import Plsc, detect

SHAPE = 220, 220
CROSS = [[(20, 30), (190, 170)], [(160, 20), (70, 200)]]


@pytest.mark.parametrize("width", [2, 4, 10])
@pytest.mark.parametrize("fill", [0.4, 0.6, 0.8])
@pytest.mark.parametrize("speckle", [0, 0.02])
def test_porous_bars_are_whole(width, fill, speckle):
    chance = np.where(bars(CROSS, width, SHAPE), fill, speckle)
    results = list(map(detect, np.random.default_rng(0).random((10, *SHAPE)) < chance))
    assert sum(worst_miss(result.segments, CROSS) < 12 for result in results) >= 7
    widths = np.concatenate([result.widths for result in results])
    assert np.median(widths) == pytest.approx(width, rel=0.3, abs=0.8)


@pytest.mark.parametrize("width", [1.5, 4])
def test_a_dashed_line_is_one_segment_unless_the_user_forbids_its_gaps(width):
    start, step = np.array([20, 20]), np.array([0.6, 0.8])
    dashes = [[start + at * step, start + (at + 14) * step] for at in range(0, 180, 18)]
    mask = bars(dashes, width, SHAPE)
    assert worst_miss(detect(mask).segments, [[dashes[0][0], dashes[-1][1]]]) < 1.5
    assert worst_miss(detect(mask, Plsc(max_gap=2)).segments, dashes) < 1.5


def test_a_long_break_is_bridged_only_where_short_ones_are_common():
    mask = bars([[(30, 9.5), (30, 209.5)]], 3, (60, 220))
    mask[:, 100:107] = False
    assert len(detect(mask).segments) == 2
    for start in (30, 55, 80, 140, 175):
        mask[:, start : start + 4] = False
    assert worst_miss(detect(mask).segments, [[(30, 9.5), (30, 209.5)]]) < 0.5


def test_edges_that_turn_a_corner_are_not_bridged():
    arms = [((20, 5), (20, 45)), ((20, 52), (20, 90)), ((20, 45), (55, 45)), ((20, 52), (55, 52))]
    assert worst_miss(detect(hairlines(*arms, shape=(64, 100))).segments, arms) < 1.5


@pytest.mark.parametrize("radius", [8, 14, 20, 26])
@pytest.mark.parametrize("width", [1.4, 3])
def test_a_line_through_a_ring_is_whole_and_the_ring_is_mostly_clutter(radius, width):
    ring = np.abs(np.hypot(*(np.indices(SHAPE) - 104.3)) - radius) < width / 2
    result = detect(ring | bars(CROSS[:1], 2, SHAPE))
    lengths = result.table()["length"].to_numpy()
    assert worst_miss(result.segments[lengths > 20], CROSS[:1]) < 1
    assert lengths[lengths <= 20].sum() < 0.3 * 2 * np.pi * radius


@pytest.mark.parametrize("corners", [6, 8])
@pytest.mark.parametrize("width", [1.4, 2.5])
def test_a_small_polygon_is_no_ring(corners, width):
    turns = 0.3 + np.linspace(0, 2 * np.pi, corners + 1)
    outline = 40 + 8 / np.sin(np.pi / corners) * np.column_stack([np.sin(turns), np.cos(turns)])
    sides = list(pairwise(outline))
    assert worst_miss(detect(bars(sides, width, (80, 80))).segments, sides) < 4


def test_the_border_is_no_side_of_a_blob_that_it_cuts():
    rows, columns = np.indices((200, 300))
    blob = (rows < 30 + 15 * np.sin(columns / 5)) & (np.abs(columns - 150) < 100)
    assert len(detect(blob).segments) == 0


def test_a_bar_along_the_border_is_found():
    mask = np.zeros((64, 64), bool)
    mask[:7, 8:56] = True
    assert worst_miss(detect(mask).segments, [[(3, 7.5), (3, 55.5)]]) < 0.2


@pytest.mark.parametrize(("radius", "step"), [(1.1, 5), (1.5, 8), (3, 10)])
def test_a_line_of_round_dots_is_one_segment(radius, step):
    mask = np.zeros(SHAPE, bool)
    for ends in np.array(CROSS):
        for centre in np.linspace(*ends, 200 // step):
            mask[disk(centre, radius)] = True
    assert worst_miss(detect(mask).segments, CROSS) < radius + 1.5


@pytest.mark.parametrize("width", [1.5, 4])
@pytest.mark.parametrize("sagitta", [2, 3, 5])
def test_a_slightly_bowed_fibre_is_one_segment(width, sagitta):
    share = np.linspace(-1, 1, 21)[:, None]
    spine = 110 + 100 * share * [0.6, 0.8] + sagitta * (share**2 - 1 / 3) * [0.8, -0.6]
    found = detect(bars(list(pairwise(spine)), width, SHAPE)).segments
    assert worst_miss(found, [[(50, 30), (170, 190)]]) < 2


def test_a_corner_of_20_degrees_parts_two_segments():
    arms = [[(100, 10), (100, 110)], [(100, 110), (134.2, 204)]]
    assert worst_miss(detect(bars(arms, 3, SHAPE)).segments, arms) < 6


@pytest.mark.parametrize("seed", range(4))
def test_lumpy_bars_are_whole(seed):
    bar = bars(CROSS, 5, SHAPE)
    depth = ndimage.distance_transform_edt(bar) - ndimage.distance_transform_edt(~bar)
    lumps = ndimage.gaussian_filter(np.random.default_rng(seed).normal(size=SHAPE), 2)
    assert worst_miss(detect(depth + 1.2 * lumps / lumps.std() > 0).segments, CROSS) < 8
