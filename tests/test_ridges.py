"""Lines and edges in grey images."""

import imageio.v3 as iio
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import ndimage
from skimage import filters

from napari_line_segments import detect, find_foreground, samples
from napari_line_segments.foreground import height_band, likely_kind
from napari_line_segments.measure.solar import Limb

ROWS, COLS = np.indices((256, 256))
ENDS = np.array([(70.0, 40), (170, 215)])
RIDGES = ["bright", "dark", "edges"]


def noise(seed=0, blur=0, shape=ROWS.shape):
    values = ndimage.gaussian_filter(
        np.random.default_rng(seed).normal(size=shape), blur, mode="wrap"
    )
    return values / values.std()


def ridge(width=3, ends=ENDS):
    """A line of height 1, with a Gaussian profile of this full width at half maximum."""
    start, end = np.asarray(ends) @ [1, 1j]
    place = (ROWS + 1j * COLS - start) / (end - start)
    distance = abs(place - place.real.clip(0, 1)) * abs(end - start)
    return 0.5 ** ((2 * distance / width) ** 2)


def found(image, kind="bright", **settings):
    """The segments, each from left to right, and from top to bottom by their left ends."""
    segments = [
        s[np.argsort(s[:, 1])] for s in detect(find_foreground(image, kind, **settings)).segments
    ]
    return np.reshape(sorted(segments, key=lambda s: s[0, 0]), (-1, 2, 2))


@pytest.mark.parametrize("contrast", [10, 1e4])
@pytest.mark.parametrize("width", [2, 4, 8, 16, 28])
def test_a_line_has_about_its_width_at_half_maximum(width, contrast):
    result = detect(find_foreground(contrast * ridge(width) + noise(), "bright"))
    assert result.widths.tolist() == pytest.approx([width], rel=0.1, abs=1.5)
    assert result.table().length[0] == pytest.approx(201.6 + width, abs=3 + width / 2)


@pytest.mark.parametrize("degrees", range(0, 180, 17))
def test_a_line_as_faint_as_twice_the_noise_is_found_at_any_angle(degrees):
    step = 90 * np.array([np.sin(np.radians(degrees)), np.cos(np.radians(degrees))])
    result = detect(
        find_foreground(2 * ridge(4, [128 - step, 128 + step]) + noise(degrees), "bright")
    )
    assert result.table().length.tolist() == pytest.approx([184], abs=15)


@pytest.mark.parametrize(
    "ground",
    [5.0 * ROWS, 300 * np.exp(-((ROWS - 90) ** 2 + (COLS - 140) ** 2) / 2e4), 15 * noise(1, 25)],
    ids=["ramp", "vignette", "clouds"],
)
def test_the_ground_may_vary_far_more_than_the_line(ground):
    image = ground + 6 * ridge() + noise()
    assert_allclose(found(image), [ENDS], atol=5)
    assert_array_equal(find_foreground(-image, "dark"), find_foreground(image, "bright"))


@pytest.mark.parametrize("kind", RIDGES)
@pytest.mark.parametrize(
    "make",
    [
        lambda seed: noise(seed),
        lambda seed: noise(seed, 1.5),
        lambda seed: noise(seed, 5),
        lambda seed: noise(seed) * (1 + COLS / 20),
        lambda seed: np.random.default_rng(seed).random(ROWS.shape),
        lambda seed: np.random.default_rng(seed).poisson(0.1, ROWS.shape),
        lambda seed: np.round(0.3 * noise(seed) + 0.03 * seed * ROWS + 0.1 * COLS),
        lambda seed: np.round(0.03 * seed * ROWS + 0.1 * COLS),
        lambda seed: 0.37 * seed * ROWS + 0.1 * COLS,
    ],
    ids=["white", "fine", "coarse", "growing", "uniform", "counts", "rounded", "contours", "plane"],
)
def test_noise_and_slopes_give_no_segments(make, kind):
    assert [len(found(make(seed), kind)) for seed in range(4)] == [0] * 4


def test_stars_and_steps_are_not_lines():
    rng = np.random.default_rng(0)
    stars = np.zeros(ROWS.shape)
    stars[tuple(rng.integers(256, size=(2, 60)))] = 10 ** rng.uniform(2, 4, 60)
    sky = ndimage.gaussian_filter(stars, 1.6) + 50 * (ROWS > 200 + COLS / 9) + noise()
    mask = find_foreground(sky + 8 * ridge(), "bright")
    assert mask[(ridge() > 0.9) & (sky < 8)].all()
    assert not mask[ridge(20) < 0.5].any()
    assert len(found(sky, "dark")) == 0


def test_crossing_lines_stay_whole_and_close_ones_apart():
    other = [(200, 60), (40, 190)]
    assert_allclose(found(10 * (ridge() + ridge(9, other)) + noise()), [ENDS, other], atol=6)
    rows = [[(row, 30), (row, 220)] for row in (100, 106, 112)]
    assert_allclose(found(sum(10 * ridge(2.5, ends) for ends in rows) + noise()), rows, atol=2)


def test_a_line_that_dims_stays_whole_and_one_that_stops_does_not():
    assert_allclose(
        found(30 * ridge(4) * np.where(abs(COLS - 130) < 4, 0.4, 1) + noise()), [ENDS], atol=5
    )
    assert len(found(30 * ridge(4) * (abs(COLS - 130) > 5) + noise())) == 2


def test_edges_are_the_sides_of_a_shape_and_the_ridges_of_its_sobel_magnitude():
    image = 10 * ((abs(ROWS - 120) < 50) & (abs(COLS - 130) < 80)) + noise() + ROWS / 10
    for mask in (find_foreground(image, "edges"), find_foreground(filters.sobel(image), "bright")):
        assert sorted(detect(mask).table().length) == pytest.approx([99, 99, 159, 159], abs=5)


@pytest.mark.parametrize("kind", [*RIDGES, "above", "below"])
@pytest.mark.parametrize("fill", [np.nan, 0, 100, 5000])
@pytest.mark.parametrize(
    "outside",
    [
        abs(ROWS - 128) + abs(COLS - 128) > 170,
        np.hypot(ROWS - 128, COLS - 128) > 120,
        np.maximum(abs(ROWS - 127.5), abs(COLS - 127.5)) > 127,
    ],
    ids=["corners", "round", "frame"],
)
def test_padding_makes_no_line(outside, fill, kind):
    mask = find_foreground(np.where(outside, fill, 100 + noise()), kind)
    assert mask.mask[outside].all()
    assert mask.mask.mean() < outside.mean() + 0.06
    assert len(detect(mask).segments) == 0


def test_a_line_goes_through_a_bad_column():
    image = 8 * ridge() + noise()
    image[:, 120:123] = np.nan
    assert_allclose(found(image), [ENDS], atol=5)


@pytest.mark.parametrize("quality", [50, 75, 95])
def test_the_ripples_of_jpeg_do_not_make_paper_padding(quality):
    picture = iio.imwrite("<bytes>", samples.drawing(), extension=".jpg", quality=quality)
    assert not np.ma.is_masked(find_foreground(iio.imread(picture), "dark"))


def test_blank_paper_is_not_padding(line):
    assert_array_equal(find_foreground(7.5 * line, "bright"), line)
    assert not np.ma.is_masked(find_foreground(samples.drawing(), "dark"))


@pytest.mark.parametrize(
    "change",
    [lambda x: 1e-30 * x, lambda x: 1e12 + x, lambda x: x.astype(">f4"), np.asfortranarray],
)
def test_units_and_layout_do_not_matter(change):
    image = 8 * ridge() + noise()
    differs = find_foreground(change(image), "bright") != find_foreground(image, "bright")
    assert differs.sum() < 5


@pytest.mark.parametrize("kind", RIDGES)
@pytest.mark.parametrize("shape", [(0, 9), (1, 1), (3, 200), (200, 4), (17, 17)])
def test_tiny_and_flat_images_have_no_foreground(shape, kind):
    for image in (np.random.default_rng(0).random(shape), np.ones(shape), np.full(shape, np.nan)):
        assert_array_equal(np.asarray(find_foreground(image, kind)), np.zeros(shape, bool))


def test_threshold_and_scales_select_lines():
    wide = [(200, 30), (215, 225)]
    image = 3 * ridge() + 30 * ridge(20, wide) + noise()
    assert_allclose(found(image), [ENDS, wide], atol=13)
    assert_allclose(found(image, threshold=30), [wide], atol=13)
    assert_allclose(found(image, scales=[1]), [ENDS], atol=5)


def test_a_band_of_heights_cuts_jets_to_its_length():
    limb = Limb((-1000, 128), 1050)
    image = 50 * (ROWS < 50) + 8 * ridge(3, [(30, 128), (200, 128)]) + noise()
    band = height_band(image.shape, limb, 20, 100)
    assert np.flatnonzero(band[:, 128]).tolist() == list(range(70, 151))
    assert_allclose(np.sort(found(image, within=band)[0, :, 0]), (69.5, 150.5), atol=3)


def test_the_kind_suits_the_image():
    assert likely_kind(samples.drawing()) == "dark"
    assert likely_kind(ROWS / 3 + 8 * ridge() + noise()) == "bright"
    assert likely_kind(ROWS / 3 - 8 * ridge() + noise()) == "dark"
    assert likely_kind(100 * (ROWS > 190) + 20 * ridge() + noise()) in ("bright", "dark")


@pytest.mark.parametrize(
    ("shape", "settings", "cause"),
    [
        ((40, 40, 3), {}, "colour image"),
        ((40, 40), {"threshold": 0.2}, "signal-to-noise"),
        ((40, 40), {"scales": [3]}, "powers of two"),
        ((40, 40), {"scales": []}, "powers of two"),
        ((40, 40), {"within": np.ones((4, 4))}, r"within has shape \(4, 4\)"),
    ],
)
def test_bad_requests_are_named(shape, settings, cause):
    with pytest.raises(ValueError, match=cause):
        find_foreground(np.zeros(shape), "dark", **settings)
