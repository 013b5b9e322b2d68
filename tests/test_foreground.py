import tracemalloc

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from napari_line_segments import find_foreground
from napari_line_segments.foreground.masks import as_mask
from napari_line_segments.foreground.thresholds import likely_side


@pytest.mark.parametrize("dtype", ["u1", "i8", "f2", ">f4"])
@pytest.mark.parametrize(("ink", "paper"), [(1, 0), (255, 0), (0, 255), (7, 3)])
def test_the_rare_value_is_foreground(line, ink, paper, dtype):
    on, missing = as_mask(np.where(line, ink, paper).astype(dtype))
    assert_array_equal(on, line)
    assert missing is None


def test_a_boolean_array_is_not_copied_or_inverted(line):
    assert as_mask(line)[0] is line
    assert_array_equal(as_mask(~line)[0], ~line)
    assert_array_equal(as_mask(~line, "low")[0], line)


def test_masks_come_out_in_one_layout(line):
    frozen = line.copy()
    frozen.flags.writeable = False
    for array in (frozen, line.T, line[::2], np.where(line, 1, np.nan).T):
        for mask in as_mask(array, exclude=np.eye(*array.shape).T.copy().T):
            assert mask.flags.c_contiguous
            assert mask.flags.writeable
    assert as_mask(frozen)[0].flags.writeable


@pytest.mark.parametrize(("count", "expected"), [(50, 50), (51, None), (85, None), (86, 14)])
def test_an_even_split_must_be_settled_by_the_user(count, expected):
    image = 255 * (np.arange(100) < count).reshape(10, 10)
    if expected is None:
        with pytest.raises(ValueError, match="foreground to 'high' or 'low'"):
            as_mask(image)
    else:
        assert as_mask(image)[0].sum() == expected
    assert as_mask(image, "high")[0].sum() == count
    assert as_mask(image, "low")[0].sum() == 100 - count


@pytest.mark.parametrize("value", [True, False, 0, 255, np.nan])
@pytest.mark.parametrize("shape", [(8, 8), (0, 8)])
def test_one_value_has_no_foreground(value, shape):
    assert_array_equal(as_mask(np.full(shape, value))[0], np.zeros(shape, bool))


def test_missing_values_add_up_and_inputs_are_unchanged(line):
    image = np.ma.array(line.astype(float), mask=np.zeros_like(line))
    image[0], image[1], image[:, 30] = np.nan, np.ma.masked, -200
    exclude = image.data == -200
    before = image.copy(), exclude.copy()
    on, missing = as_mask(image, exclude=exclude)
    expected = exclude | (np.arange(64) < 2)[:, None]
    assert_array_equal(missing, expected)
    assert_array_equal(on, line & ~expected)
    assert_array_equal(image.mask, before[0].mask)
    assert_array_equal(exclude, before[1])


@pytest.mark.parametrize(
    ("arguments", "error", "cause"),
    [
        ((np.zeros(5),), ValueError, r"2-D or 3-D.*\(5,\)"),
        ((np.zeros((2, 2, 2, 2)),), ValueError, "2-D or 3-D"),
        ((np.zeros((64, 64, 3)),), ValueError, "colour image"),
        ((np.arange(9).reshape(3, 3),), ValueError, "find_foreground"),
        (("mask.png",), TypeError, "not str"),
        ((None,), TypeError, "not NoneType"),
        ((np.zeros((4, 4), complex),), TypeError, "complex"),
        ((np.eye(4), "dark"), ValueError, "foreground must be"),
        ((np.eye(4), None, np.eye(3)), ValueError, r"exclude has shape \(3, 3\)"),
        ((np.eye(4), None, "edge"), TypeError, "exclude must"),
    ],
)
def test_bad_input_is_named(arguments, error, cause):
    with pytest.raises(error, match=cause):
        as_mask(*arguments)


def test_a_mask_costs_a_few_bytes_a_pixel():
    image = np.eye(1000)
    image[0] = np.nan
    tracemalloc.start()
    as_mask(image)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 6 * image.size


def test_a_given_threshold_is_strict():
    image = np.array([[1, 2, 3]])
    assert find_foreground(image, "above", 2).tolist() == [[False, False, True]]
    assert find_foreground(image, "below", 2).tolist() == [[True, False, False]]


@pytest.mark.parametrize(("sign", "side"), [(1, "above"), (-1, "below")])
@pytest.mark.parametrize("contrast", [6, 30])
def test_the_automatic_threshold_finds_a_thin_line_in_noise(line, sign, side, contrast):
    image = 1000 + sign * (contrast * line + np.random.default_rng(0).normal(size=line.shape))
    mask = find_foreground(image, side)
    assert likely_side(image) == side
    assert mask[line].all()
    assert mask[~line].mean() < 0.03


def test_hot_and_dead_pixels_do_not_set_the_threshold(line):
    image = 100 + 30 * line + np.random.default_rng(0).normal(size=line.shape)
    image[0, :3] = 65535, 65535, -1e6
    assert likely_side(image) == "above"
    assert_array_equal(find_foreground(image, "above")[1:], line[1:])


def test_a_few_stars_do_not_hide_a_faint_streak():
    image = np.random.default_rng(0).normal(size=(256, 256))
    image[100] += 8
    image[:8, :8] = 5000
    mask = find_foreground(image, "above")
    assert mask[100].all()
    assert mask.mean() < 0.03


def test_missing_values_stay_missing(line):
    image = np.where(line, 0.0, 9.0)
    image[0] = np.nan
    on, missing = as_mask(find_foreground(image, "below"))
    assert_array_equal(on, line)
    assert_array_equal(missing, np.isnan(image))


@pytest.mark.parametrize("value", [3.0, np.nan])
def test_a_flat_image_has_nothing_to_threshold(value):
    assert not np.asarray(find_foreground(np.full((4, 4), value), "above")).any()


def test_bad_thresholds_are_named(line):
    with pytest.raises(ValueError, match="kind must be"):
        find_foreground(line, "over")
    with pytest.raises(ValueError, match="threshold must be"):
        find_foreground(line, "above", np.nan)
