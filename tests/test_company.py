"""Objects as users bring them: touching, holed, tapering, thinned, or among other things."""

import numpy as np
import pytest
from drawing import bars, hairlines, scatter, worst_miss
from PIL import Image, ImageDraw, ImageFont
from scipy import ndimage
from skimage.draw import disk, polygon2mask
from skimage.morphology import skeletonize

from napari_line_segments import Plsc, detect, detect_points


def heading(degrees):
    return np.array([np.sin(np.radians(degrees)), np.cos(np.radians(degrees))])


def test_short_rods_stand_among_round_particles():
    centres = np.mgrid[30:200:50, 30:200:50].reshape(2, -1).T
    rods = [c + np.outer([-11, 11], heading(37 * k)) for k, c in enumerate(centres)]
    mask = bars(rods, 6, (240, 240))
    for k, centre in enumerate(centres + 25):
        mask[disk(centre, 3 + k / 2)] = True
    assert worst_miss(detect(mask).segments, rods) < 1.5


@pytest.mark.parametrize("degrees", [0, 20, 45])
def test_rods_side_by_side_that_touch_in_places_are_apart(degrees):
    along, across = heading(degrees), heading(degrees + 90)
    rods = [70 + 13 * k * across + np.outer([-30, 30], along) + 5 * k * along for k in (-1, 0, 1)]
    mask = bars(rods, 11, (140, 140)) | bars([70 + np.outer([-13, 13], across)], 5, (140, 140))
    assert worst_miss(detect(mask).segments, rods) < 2


@pytest.mark.parametrize("seed", range(3))
def test_a_rod_with_holes_is_one(seed):
    rod = [[(20, 25), (90, 110)]]
    solid = bars(rod, 18, (120, 140))
    holes = ndimage.gaussian_filter(np.random.default_rng(seed).normal(size=solid.shape), 1.5) > 0.2
    result = detect(solid & ~(holes & ndimage.binary_erosion(solid, iterations=2)))
    assert worst_miss(result.segments, rod) < 2
    assert result.widths == pytest.approx([18], abs=1)


@pytest.mark.parametrize("degrees", range(5, 180, 25))
def test_a_needle_lies_on_its_axis(degrees):
    axis, foot = heading(degrees), 6 * heading(degrees + 90)
    mask = polygon2mask((300, 300), 150 + np.array([foot, 140 * axis, -foot]))
    [(start, stop)] = detect(mask).segments
    assert abs((stop - start) @ axis) == pytest.approx(np.linalg.norm(stop - start), rel=2e-4)
    assert np.linalg.norm(stop - start) > 120


@pytest.mark.parametrize(("width", "turn"), [(4, 30), (4, 70), (7, 45), (7, 70)])
def test_thinned_crossings_are_two_lines(width, turn):
    misses = []
    for first in range(3, 90, 11):
        lines = [100 + np.outer([-80, 80], heading(angle)) for angle in (first, first + turn)]
        mask = skeletonize(bars(lines, width, (200, 200)))
        misses.append(worst_miss(detect(mask).segments, lines))
    assert np.sum(np.less(misses, 10)) >= 7


@pytest.mark.parametrize(
    ("corner", "words"), [((20, 26), "First initial"), ((110, 14), "Name and age")]
)
def test_lettering_in_line_or_beside_does_not_join_a_dotted_rule(corner, words):
    pen = ImageDraw.Draw(page := Image.new("1", (330, 70)))
    pen.text(corner, words, fill=1, font=ImageFont.load_default(13))
    for x in range(110, 311, 5):
        pen.rectangle((x, 36, x + 1, 37), fill=1)
    found = detect(np.asarray(page), Plsc(min_length=25)).segments
    assert worst_miss(found, [[(36.5, 109.5), (36.5, 311.5)]]) < 3


def test_points_may_thin_out_along_a_line():
    rng = np.random.default_rng(0)
    on = np.outer(100 ** rng.random(1500), (3, 4)) + rng.normal(0, 0.5, (1500, 2))
    found = detect_points(np.vstack([on, rng.uniform(0, 400, (300, 2))])).segments
    assert worst_miss(found, [[(3, 4), (300, 400)]]) < 12


def test_bursts_count_as_their_sources():
    rng, ends = np.random.default_rng(0), [[(50, 60), (420, 380)]]
    strays = rng.uniform(0, 512, (400, 2))
    assert len(detect_points(rng.normal(strays.repeat(4, 0), 0.3)).segments) == 0
    sources = np.vstack([strays, scatter(rng, ends, 90, 1.5)])
    assert worst_miss(detect_points(rng.normal(sources.repeat(4, 0), 0.3)).segments, ends) < 30


@pytest.mark.parametrize("depth", [0, 2])
def test_points_in_a_plane_or_a_slab_give_only_their_lines(depth):
    rng, ends = np.random.default_rng(0), np.array([[(depth / 2, 20, 30), (depth / 2, 170, 150)]])
    line = scatter(rng, ends, 250, [0.1 * depth, 0.6, 0.6])
    turn = np.linalg.qr(rng.normal(size=(3, 3)))[0]
    points = np.vstack([line, rng.random((2000, 3)) * (depth, 200, 200)]) @ turn
    assert worst_miss(detect_points(points).segments, ends @ turn) < 6


@pytest.mark.parametrize(
    ("mask", "options", "cause"),
    [
        (np.zeros((64, 64), bool), Plsc(), "no foreground"),
        (np.hypot(*(np.indices((64, 64)) - 30)) < 12, Plsc(), "round or ragged"),
        (np.pad(np.ones((60, 60), bool), 2), Plsc(), "most of the picture is foreground"),
        (hairlines(((5, 5), (40, 50))), Plsc(min_length=80), "limits on length and width"),
    ],
)
def test_an_empty_result_says_why(mask, options, cause, model, widget, run):
    [notice] = detect(mask, options).notices
    assert cause in notice
    model.add_image(mask)
    widget.fit.show(options, 0)
    assert notice in run()
