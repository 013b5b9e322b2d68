import numpy as np
import pytest
from drawing import worst_miss
from numpy.testing import assert_allclose, assert_array_equal

from napari_line_segments import Dpm, detect, detect_points
from napari_line_segments.detection import detect_steps

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")

UPRIGHT_AND_SLANTED = np.array([[(10.0, 50), (90, 50)], [(20, 10), (70, 95)]])


def scatter(segments, count=100, noise=0.3, strays=0, seed=0):
    rng, dims = np.random.default_rng(seed), segments.shape[2]
    labels = np.repeat(np.arange(len(segments)), count)
    a, b = segments[labels].transpose(1, 0, 2)
    points = a + rng.random((len(labels), 1)) * (b - a) + rng.normal(0, noise, a.shape)
    points = np.vstack([points, rng.uniform(0, 100, (strays, dims))])
    return points, np.r_[labels, np.full(strays, -1)]


def in_order(segments):
    """Each from its lower row, and sorted by that."""
    segments = np.array([sorted(ends.tolist()) for ends in segments])
    return segments[np.argsort(segments[:, 0, 0])]


@pytest.mark.parametrize("start", ["seeds", "one cluster"])
def test_it_finds_crossing_segments_among_clutter(start):
    points, labels = scatter(UPRIGHT_AND_SLANTED, strays=40)
    result = detect_points(points, Dpm(start=start, sweeps=400))
    assert_allclose(in_order(result.segments), UPRIGHT_AND_SLANTED, atol=4)
    assert_allclose(result.widths, 4 * 0.3, rtol=0.25)
    assert np.mean((result.labels < 0) == (labels < 0)) > 0.95
    assert result.extras["count_posterior"].argmax() == 2
    assert result.extras["count_posterior"].sum() == pytest.approx(1)
    assert (result.significance > 20).all()
    assert result.converged


def test_it_works_in_three_dimensions():
    truth = np.array([[(10.0, 20, 30), (90, 20, 30)], [(20, 80, 10), (60, 10, 90)]])
    result = detect_points(scatter(truth, strays=50)[0], "dpm")
    assert_allclose(in_order(result.segments), truth, atol=4)


def test_a_point_on_two_segments_is_shared():
    points, _ = scatter(np.array([[(0.0, 50), (100, 50)], [(50, 0), (50, 100)]]))
    result = detect_points(np.vstack([(50, 50), points]), "dpm")
    chances = result.memberships.toarray()
    assert_allclose(chances[0], 0.5, atol=0.1)
    assert chances.sum(axis=1).max() <= 1 + 1e-9
    assert_array_equal(result.labels, chances.argmax(axis=1))


def test_credible_intervals_hold_the_true_ends():
    held, spans = [], []
    for seed in range(30):
        points, _ = scatter(UPRIGHT_AND_SLANTED[:1], count=40, seed=seed)
        rows = detect_points(points, "dpm").extras["end_intervals"][0, :, :, 0]
        low, high = np.sort(rows[np.argsort(rows[:, 0])]).T
        held += list((low <= (10, 90)) & (high >= (10, 90)))
        spans += list(high - low)
    assert np.mean(held) > 0.85
    assert 5 < np.mean(spans) < 11  # 3.7 spacings of 2, for an exponential


def test_lines_join_what_segments_keep_apart():
    points, _ = scatter(np.array([[(0.0, 0), (30, 30)], [(70, 70), (100, 100)]]))
    assert len(detect_points(points, "dpm").segments) == 2
    result = detect_points(points, Dpm(shape="lines"))
    assert_allclose(in_order(result.segments), [[(0, 0), (100, 100)]], atol=2)
    assert "end_intervals" not in result.extras


def test_the_seed_decides_the_result():
    points, _ = scatter(UPRIGHT_AND_SLANTED, strays=40)
    first, again, other = (detect_points(points, "dpm", seed) for seed in (5, 5, 6))
    assert_array_equal(first.segments, again.segments)
    assert_array_equal(first.memberships.toarray(), again.memberships.toarray())
    assert not np.array_equal(first.objective, other.objective)


def test_a_line_of_pixels_is_found_tip_to_tip(line):
    result = detect(line, "dpm")
    assert_allclose(np.sort(result.segments[0], axis=0), [(20, 9.5), (20, 50.5)], atol=1)
    assert not result.notices


def test_a_big_mask_is_subsampled_and_says_so():
    mask = np.zeros((300, 300), bool)
    mask[40:60, 20:280] = mask[100:280, 150:165] = True
    result = detect(mask, "dpm")
    assert "1,000 of the 7,900 points" in result.notices[0]
    assert_allclose(np.sort(result.widths), (15, 20), atol=1)
    assert_allclose(np.sort(result.table()["length"]), (180, 260), atol=3)
    assert_array_equal(np.sort(np.bincount(result.labels)), (2700, 5200))


@pytest.mark.parametrize("shape", ["segments", "lines"])
@pytest.mark.parametrize("count", [3, 300])
def test_clutter_alone_gives_no_segment(count, shape):
    points = np.random.default_rng(0).random((count, 2))
    result = detect_points(points, Dpm(shape=shape, record_iterations=True))
    assert result.segments.shape == (0, 2, 2)
    assert (result.labels == -1).all()
    assert result.table().empty


def test_each_sweep_is_reported_and_recorded(cross):
    options = Dpm(sweeps=30, record_iterations=True)
    assert [step.stage for step in detect_steps(cross, options)].count("Sampling") == 30
    result = detect(cross, options)
    assert len(result.history) == len(result.objective) == 30
    assert worst_miss(result.history[-1], result.segments) < 3


def test_a_chain_that_is_still_climbing_says_so():
    segments = np.random.default_rng(0).uniform(0, 100, (12, 2, 2))
    result = detect_points(scatter(segments)[0], Dpm(start="one cluster", sweeps=24))
    assert not result.converged


def test_a_longest_gap_is_refused_rather_than_ignored():
    with pytest.raises(ValueError, match="leave it unset"):
        Dpm(max_gap=3)
