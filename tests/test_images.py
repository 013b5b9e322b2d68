"""Lines straight from grey images and volumes."""

import subprocess
import sys

import numpy as np
import pytest
from drawing import worst_miss
from numpy.testing import assert_allclose, assert_array_equal
from scipy import ndimage

from napari_line_segments import (
    Plsc,
    detect,
    detect_image,
    edit,
    find_foreground,
    load_result,
    save_result,
)
from napari_line_segments.core.ends import distances
from napari_line_segments.core.paths import Paths
from napari_line_segments.grey import pyramid
from napari_line_segments.grey.painting import painted

SHAPE = (200, 240)
CROSS = np.array([[(40, 30), (150, 210)], [(170, 40), (30, 190)]], float)


def away(ends, shape=SHAPE, spacing=1):
    places = np.indices(shape).reshape(len(shape), -1).T * spacing
    return distances(places * 1.0, np.broadcast_to(ends, (len(places), *ends.shape))).reshape(shape)


def core(ends, width):
    """The centres of the round tips."""
    return (
        ends + np.diff(ends, axis=0) / np.linalg.norm(ends[1] - ends[0]) * [[width], [-width]] / 2
    )


def glow(ends, width, shape=SHAPE, spacing=1):
    """A line of height 1 and this full width at half maximum, which is half as high at its tips."""
    return 0.5 ** (2 * away(core(ends, width), shape, spacing) / width) ** 2


def noise(shape=SHAPE, seed=0):
    return np.random.default_rng(seed).normal(size=shape)


@pytest.fixture(scope="module")
def cross():
    return 100 + 40 * glow(CROSS[0], 4) + 15 * glow(CROSS[1], 7) + noise()


@pytest.mark.parametrize(("sign", "kind"), [(1, "bright"), (-1, "dark")])
def test_the_sign_is_chosen_and_lines_are_measured(cross, sign, kind):
    result = detect_image(sign * cross, spacing=0.5)
    table = result.table().sort_values("width")
    assert result.metadata["foreground"] == kind
    assert result.notices == ()
    assert worst_miss(result.segments, CROSS) < 1
    assert_allclose(table.width, [2, 3.5], rtol=0.1)
    assert_allclose(table.contrast, [40, 15], rtol=0.1)


def test_the_points_are_the_foreground_and_have_posteriors(cross):
    result = detect_image(cross, method=Plsc(curved=True))
    assert_array_equal(result.points, np.argwhere(find_foreground(cross, "bright")))
    assert (result.labels >= 0).mean() > 0.99
    assert ((result.memberships > 0.2).sum(axis=1) == 2).sum() > 10  # at the crossing


@pytest.mark.parametrize("width", [1.5, 3, 9, 14, 30, 60, 150])
def test_a_rod_of_any_width_is_one_line(width):
    side = int(max(5.5 * width, 90))
    axis = np.array([0.6, 0.8]) * max(1.7 * width, 20)
    ends = side / 2 + np.array([-axis, axis])
    rod = (width / 2 + 0.5 - away(core(ends, width), (side, side))).clip(0, 1)
    result = detect_image(noise((side, side)) - 12 * rod)
    assert worst_miss(result.segments, [ends]) < 1.5 + 0.08 * width
    assert result.widths[0] == pytest.approx(width, rel=0.1, abs=0.8)


def test_packed_rods_are_told_apart():
    starts = [(20 + 10 * i, 15 + 40 * j + 13 * (i % 3)) for i in range(15) for j in range(5)]
    rods = np.array([[(y, x), (y, x + 39)] for y, x in starts], float)
    rods = (rods - 110) @ [[0.96, 0.28], [-0.28, 0.96]] + 150
    depth = np.min([away(core(ends, 8), (300, 300)) for ends in rods], axis=0)
    image = noise((300, 300)) - 30 * ndimage.gaussian_filter((depth < 4) * 1.0, 1.2)
    assert worst_miss(detect_image(image).segments, rods) < 4


def test_a_dim_line_crosses_one_that_is_a_hundred_times_brighter():
    image = 8 * glow(CROSS[0], 3) + 800 * glow(CROSS[1], 8) + noise()
    assert worst_miss(detect_image(image).segments, CROSS) < 3


def test_lines_run_up_to_the_border_and_beside_it():
    lines = np.array([[(-30, 100), (230, 130)], [(40, 3), (160, 3)]], float)
    found = detect_image(15 * (glow(lines[0], 4) + glow(lines[1], 3)) + noise()).segments
    assert worst_miss(found, [[(0, 103.5), (199, 126.5)], lines[1]]) < 2.5


def test_an_arc_is_one_path():
    rows, columns = np.indices(SHAPE)
    ring = 0.5 ** ((np.hypot(rows - 170, columns - 120) - 90) / 2) ** 2
    [path] = detect_image(8 * ring * (rows < 150) + noise(), method=Plsc(curved=True)).paths
    assert_allclose(np.linalg.norm(path - (170, 120), axis=1), 90, atol=1)
    assert_allclose(path[[0, -1], 0], 149.5, atol=2.5)


@pytest.mark.parametrize("spacing", [(1, 1, 1), (0.5, 0.2, 0.2)])
@pytest.mark.parametrize("sign", [1, -1])
def test_tubes_in_a_volume(spacing, sign):
    sides = np.divide(spacing, spacing[2])
    shape = (int(60 / sides[0]), 70, 80)
    tubes = np.array([[(10, 10, 12), (50, 55, 66)], [(30, 60, 10), (22, 12, 70)]], float)
    image = sum(12 * glow(ends, 5, shape, sides) for ends in tubes) + noise(shape)
    result = detect_image(sign * image, spacing=spacing)
    assert worst_miss(result.segments * sides, tubes) < 2.5
    assert_allclose(result.widths, 5 * spacing[2], rtol=0.15)
    assert_allclose(result.contrast, 12, rtol=0.2)


@pytest.mark.parametrize("blur", [0, 1.5])
def test_noise_in_a_volume_gives_no_line(blur):
    assert len(detect_image(ndimage.gaussian_filter(noise((50, 60, 70)), blur)).ids) == 0


@pytest.mark.parametrize("how", ["nan", "exclude", "masked"])
def test_lines_pass_through_missing_pixels(cross, how):
    gone = (abs(np.arange(SHAPE[1]) - 70) < 6) | (noise(seed=1) > 2.3)
    image = np.where(gone, np.nan if how == "nan" else 1e6, cross)
    image = np.ma.array(image, mask=gone) if how == "masked" else image
    result = detect_image(image, exclude=gone if how == "exclude" else None)
    assert worst_miss(result.segments, CROSS) < 3
    assert not gone[tuple(result.points.astype(int).T)].any()


@pytest.mark.parametrize("flip", [1, -1])
def test_a_banner_is_not_searched(cross, flip):
    banner = np.zeros((30, SHAPE[1]))
    banner[6:9, 130:220] = banner[14:26, 10:200:9] = 255
    found = detect_image(np.vstack([cross, banner])[::flip]).segments
    assert worst_miss(found, CROSS if flip > 0 else CROSS * (-1, 1) + (229, 0)) < 2


def test_a_close_call_is_told():
    image = 20 * (glow(CROSS[0], 5) - 0.95 * glow(CROSS[0] + (35, 0), 5)) + noise()
    result = detect_image(image)
    assert {result.metadata[x] for x in ("foreground", "other_foreground")} == {"bright", "dark"}
    assert "nearly as well" in result.notices[0]
    assert "other_foreground" not in detect_image(image, "dark").metadata


def test_far_company_and_the_seams_of_tiles_change_nothing(cross):
    wide = 100 + noise((200, 1300), 1)
    wide[:, 780:1020] = cross
    alone = detect_image(wide, "bright").segments
    assert worst_miss(alone, np.add(CROSS, (0, 780))) < 1
    wide[:, :300] += 1e4 * ndimage.gaussian_filter(noise((200, 300), 2), (1, 9))
    found = detect_image(wide, "bright").segments
    assert worst_miss(found[found[..., 1].min(axis=1) > 600], alone) < 0.05


def test_the_errors_cover_the_truth():
    ends, misses = np.array([(20, 15), (60, 85.0)]), []
    for seed in range(30):
        table = detect_image(
            3 * glow(ends, 4, (80, 100)) + noise((80, 100), seed), "bright"
        ).table()
        misses.append((abs(table.angle) - np.degrees(np.arctan(4 / 7))) / table.angle_error)
    assert 0.4 < np.sqrt(np.mean(np.square(np.concatenate(misses)))) < 1.4


def test_contrast_is_saved_and_goes_with_its_line(cross, tmp_path):
    result = detect_image(cross)
    again = load_result(save_result(result, tmp_path / "cross.segments"))
    assert again.table().equals(result.table())
    assert edit.delete(result, [0]).table().contrast.tolist() == [result.contrast[1]]
    assert np.isnan(edit.split(result, CROSS[0, 0] + (11, 18)).contrast).sum() == 2
    assert "contrast" not in detect(cross > 108).table()


def test_other_methods_and_kinds_run_on_a_mask(cross):
    result = detect_image(cross, method="spcls")
    assert worst_miss(result.segments, CROSS) < 4
    assert_allclose(np.sort(result.contrast), [15, 40], rtol=0.15)
    mask = cross > 108
    for found in (detect_image(cross, "above", threshold=108), detect_image(255 * ~mask)):
        assert_array_equal(found.segments, detect(mask).segments)


def test_an_empty_result_says_why_and_has_every_column():
    result = detect_image(noise())
    assert "stands out from its noise" in result.notices[0]
    assert "contrast" in result.table()


@pytest.mark.parametrize(
    ("image", "settings", "cause"),
    [
        (noise((40, 40, 3)), {}, "colour image"),
        (noise(40), {}, "2-D or 3-D"),
        (noise((9, 9, 9)), {"kind": "edges"}, "needs a 2-D"),
        (noise(), {"kind": "light"}, "kind must be"),
        (noise(), {"threshold": np.nan}, "signal-to-noise"),
        (noise(), {"exclude": np.ones((3, 3))}, "exclude has shape"),
        (noise(), {"spacing": (1, 0)}, "spacing must be"),
        (np.broadcast_to(1.0, (2**15, 2**15)), {}, "the limit is"),
    ],
)
def test_bad_requests_are_named(image, settings, cause):
    with pytest.raises(ValueError, match=cause):
        detect_image(image, **settings)


def test_masks_and_points_never_load_the_network():
    code = (
        "import sys, numpy as np, napari_line_segments as lines;"
        "lines.detect_image(np.eye(40)); lines.detect_points(np.zeros((2, 2)));"
        "sys.exit('onnxruntime' in sys.modules)"
    )
    subprocess.run([sys.executable, "-c", code], check=True)


def test_the_pyramid_matches_plain_numpy():
    image = np.where(noise((37, 50), 1) > 1, np.nan, noise((37, 50))).astype("f4")
    blocks = np.ma.masked_invalid(np.vstack([image, np.full(50, np.nan)])).reshape(19, 2, 25, 2)
    assert_allclose(pyramid.pyramid(image)[1], blocks.mean(axis=(1, 3)).filled(np.nan), atol=1e-6)


@pytest.mark.parametrize("spacing", [(1.0, 1.0), (2.0, 0.7, 0.7)])
def test_painting_matches_plain_numpy(spacing):
    shape, ends = (30,) * len(spacing), np.array([(3.2, 2.1, 4.4), (26.3, 24.2, 17.7)])
    ends = ends[:, : len(shape)]
    mask = painted(Paths.straight(ends[None], np.array([5.0])), shape, np.array(spacing))
    assert_array_equal(mask, away(core(ends, 5), shape, np.array(spacing)) <= 2.5)
