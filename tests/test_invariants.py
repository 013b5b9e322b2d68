"""What holds for any input."""

import numba
import numpy as np
import pytest
from drawing import bars, scatter, worst_miss
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import ndimage

from napari_line_segments import Plsc, detect, detect_points
from napari_line_segments.core.raster import raster_of
from napari_line_segments.fit.masks import MaskSearch
from napari_line_segments.fit.search import Settings
from napari_line_segments.progress import drain

ENDS = [[(10, 12), (80, 60)], [(15, 85), (70, 20)], [(88, 10), (84, 110)], [(12, 100), (60, 112)]]
seeds = st.integers(0, 10_000)


def picture(width=3):
    return bars(ENDS, width, (100, 125))


def anything(seed):
    """A result from random strokes in speckle: a picture, a volume or a point set."""
    rng = np.random.default_rng(seed)
    shape = tuple(rng.integers(1, 70, rng.integers(2, 4)) + 4)
    ends = rng.uniform(-5, 75, (rng.integers(1, 7), 2, len(shape)))
    if seed % 3 == 0:
        return detect_points(scatter(rng, ends, rng.integers(1, 90), rng.uniform(0, 3)))
    strokes = bars(ends, rng.uniform(1, 9), shape) & (rng.random(shape) < rng.choice([0.5, 1]))
    mask = strokes | (rng.random(shape) < rng.choice([0, 0.01, 0.2]))
    return detect(mask, exclude=rng.random(shape) < rng.choice([0, 0.05]))


@given(seeds)
def test_a_result_is_consistent(seed):
    result = anything(seed)
    shares = result.memberships.toarray()
    assert shares.shape == (len(result.points), len(result.segments))
    assert (shares >= 0).all()
    with_clutter = np.column_stack([1 - shares.sum(axis=1), shares])
    assert with_clutter.min(initial=0) > -1e-9
    assert np.array_equal(with_clutter.argmax(axis=1) - 1, result.labels)
    assert np.isfinite(result.table().select_dtypes("number")).all(axis=None)
    assert (result.significance > 0).all()
    assert result.converged


@given(seeds, st.booleans())
def test_no_move_lowers_the_score(seed, curved):
    rng = np.random.default_rng(seed)
    strokes = bars(rng.uniform(0, 90, (9, 2, 2)), rng.uniform(1, 6), (90, 90))
    mask = strokes & (rng.random(strokes.shape) < rng.uniform(0.8, 1))
    search = MaskSearch(raster_of(mask, None, np.ones(2)), Settings(curved=curved))
    drain(search.propose(0))
    before = search.objective
    if drain(search.improve()):
        assert search.objective >= before
    else:
        assert search.objective == before


@settings(max_examples=30)
@given(st.floats(1.2, 7), st.integers(1, 3), st.booleans())
def test_turning_or_mirroring_the_picture_does_the_same_to_its_segments(width, turns, mirror):
    def moved(image):
        return np.rot90(image[::-1] if mirror else image, turns)

    source = np.stack([moved(index) for index in np.indices((100, 125))], axis=-1)
    linear = np.array([source[1, 0] - source[0, 0], source[0, 1] - source[0, 0]])
    back = detect(moved(picture(width))).segments @ linear + source[0, 0]
    assert worst_miss(back, detect(picture(width)).segments) < 1


@pytest.mark.parametrize("factor", [2, 3, 8])
def test_an_enlarged_picture_gives_the_same_segments(factor):
    small = picture(1.2) | (np.random.default_rng(0).random((100, 125)) < 0.02)
    large = np.pad(small.repeat(factor, 0).repeat(factor, 1), ((1, 0), (0, 1)))
    before, after = detect(small), detect(large)
    assert worst_miss((after.segments - (1, 0) + 0.5) / factor - 0.5, before.segments) < 0.5
    assert after.widths / factor == pytest.approx(before.widths, abs=0.1)
    assert np.array_equal(after.points, np.argwhere(large))
    assert np.mean(after.labels >= 0) == pytest.approx(np.mean(before.labels >= 0), abs=0.02)


@pytest.mark.parametrize("factor", [2.5, 8])
def test_so_does_one_enlarged_to_uneven_blocks(factor):
    small = picture(1.2) | (np.random.default_rng(0).random((100, 125)) < 0.02)
    large = ndimage.zoom(small, factor, order=0)
    back = detect(large).segments * np.subtract(small.shape, 1) / np.subtract(large.shape, 1)
    assert worst_miss(back, detect(small).segments) < 0.5


@pytest.mark.parametrize("factor", [0.3, 8])
def test_a_picture_drawn_at_another_size_gives_the_same_segments(factor):
    mask = bars(np.multiply(ENDS, factor), 5 * factor, (int(100 * factor), int(125 * factor)))
    assert worst_miss(detect(mask).segments / factor, ENDS) < 1 + 1 / factor


def test_threads_change_nothing_and_global_random_state_is_untouched(monkeypatch):
    mask = np.tile(picture(), (20, 14)) | (np.random.default_rng(0).random((2000, 1750)) < 0.005)
    state, results = np.random.get_state()[1].copy(), []  # noqa: NPY002
    for threads in (1, 4):
        monkeypatch.setattr(numba.config, "NUMBA_NUM_THREADS", threads)
        results.append(detect(mask))
    assert len(results[0].segments) == pytest.approx(20 * 14 * 4, rel=0.01)
    assert np.array_equal(results[0].segments, results[1].segments)
    assert (results[0].memberships != results[1].memberships).nnz == 0
    assert np.array_equal(np.random.get_state()[1], state)  # noqa: NPY002


def test_a_run_cut_short_says_so():
    points = scatter(np.random.default_rng(0), ENDS, 200, 3)
    result = detect_points(points, Plsc(max_iterations=1, tolerance=1e-9, record_iterations=True))
    assert not result.converged
    assert "iteration limit" in result.notices[0]
    assert len(result.history) == len(result.objective) == 1
