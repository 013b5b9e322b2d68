"""What SPCLS, with either seeding, and the published PLSC have in common."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, arrays
from published import assert_same_segments, draw, scattered

from napari_line_segments import PlscClassic, Spcls, detect, detect_points
from napari_line_segments.detection import detect_steps

pytestmark = pytest.mark.parametrize(
    "method", [Spcls(), Spcls(seeding="grid"), PlscClassic()], ids=["spcls", "grid", "classic"]
)


def but(method, **changes):
    return type(method)(**method.model_dump() | changes)


def test_a_row_runs_from_tip_to_tip(method, line):
    result = detect(line, method)
    assert_same_segments(result.segments, [[(20, 9.5), (20, 50.5)]], 1e-6)
    assert result.widths == pytest.approx([1], abs=0.05)
    assert result.converged
    assert result.significance[0] > 10


@pytest.mark.parametrize("spacing", [1, (2, 1, 1)])
def test_rods_in_a_volume(method, spacing):
    truth = np.array([[(8, 8, 8), (50, 40, 56)], [(52, 8, 10), (40, 56, 12)]], float)
    mask = draw((64, 64, 64), truth, 5)[:: np.max(spacing)]
    result = detect(mask, method, spacing=spacing)
    assert_same_segments(result.segments * spacing, truth, 3.5)
    assert result.widths == pytest.approx([5, 5], abs=0.8)


@pytest.mark.parametrize("dims", [2, 3])
@pytest.mark.parametrize("unit", [1e-6, 1e4])
def test_points_in_any_unit(method, dims, unit):
    points, truth = scattered(np.random.default_rng(1), dims)
    if isinstance(method, PlscClassic):  # at its default, lines often stay broken at the crossing
        method = but(method, sigma=2 * unit)
    result = detect_points(points * unit, method)
    assert_same_segments(result.segments / unit, truth, 3)
    assert result.widths / unit == pytest.approx([2.4] * 3, rel=0.25)


def test_the_longest_gap_bridges_and_breaks(method):
    mask = np.zeros((40, 130), bool)
    mask[18:23, 10:60] = mask[18:23, 63:120] = True
    assert len(detect(mask, but(method, max_gap=1)).segments) == 2
    assert len(detect(mask, but(method, max_gap=2)).segments) == 2
    mask[:, 60:72] = False
    assert len(detect(mask, but(method, max_gap=10)).segments) == 2
    assert_same_segments(
        detect(mask, but(method, max_gap=12)).segments, [[(20, 9.5), (20, 119.5)]], 0.3
    )


def test_limits_drop_segments(method, line):
    line[40:45, 5:60] = True
    assert detect(line, but(method, min_length=45)).widths == pytest.approx([5], abs=0.2)
    assert detect(line, but(method, max_width=3)).widths == pytest.approx([1], abs=0.2)


def test_iterations_are_recorded_without_changing_the_result(method, line):
    plain, result = detect(line, method, 3), detect(line, but(method, record_iterations=True), 3)
    assert not plain.history
    assert len(result.history) == len(result.objective) > 0
    np.testing.assert_array_equal(result.segments, plain.segments)
    assert_same_segments(result.history[-1], result.segments, 0.01)


def test_a_run_that_ends_on_the_limit_says_so(method):
    points, _ = scattered(np.random.default_rng(1), 2)
    strict = {"max_iterations": 1, "tolerance": 1e-9}
    result = detect_points(
        points, but(method, **strict if isinstance(method, Spcls) else {"max_iters": 1})
    )
    assert not result.converged
    assert len(result.objective) == 1
    assert "iteration limit" in result.notices[-1]


def test_every_iteration_reports_progress(method, cross):
    reports = list(detect_steps(cross, method))
    assert all(0 <= report.fraction <= 1 for report in reports)
    assert [r.stage for r in reports].count("Fitting") >= len(detect(cross, method).objective) > 0


def test_the_largest_lengths_do_not_overflow(method, line):
    name = "reach" if isinstance(method, Spcls) else "sigma"
    check_consistent(detect(line, but(method, max_gap=1e300, **{name: 1e300})))


def check_consistent(result):
    dense = result.memberships.toarray()
    assert dense.shape == (len(result.points), len(result.segments))
    assert ((dense >= 0) & (dense <= 1 + 1e-9)).all()
    assert np.isfinite(result.table().select_dtypes(float)).all(axis=None)
    rows = np.flatnonzero(result.labels >= 0)
    np.testing.assert_array_equal(dense[rows, result.labels[rows]], dense[rows].max(1, initial=0))


@settings(max_examples=60)
@given(
    mask=arrays(bool, array_shapes(min_dims=2, max_dims=3, min_side=5, max_side=14)),
    gap=st.none() | st.floats(0, 5),
)
def test_any_mask_gives_a_consistent_result(method, mask, gap):
    check_consistent(detect(mask, but(method, max_gap=gap)))


@settings(max_examples=60)
@given(
    points=arrays(
        float,
        st.tuples(st.integers(0, 30), st.integers(2, 3)),
        elements=st.integers(-(10**6), 10**6).map(lambda n: n / 1000),
    ),
    gap=st.none() | st.floats(0, 500),
)
def test_any_points_give_a_consistent_result(method, points, gap):
    check_consistent(detect_points(points, but(method, max_gap=gap)))
