"""The edits as plain functions."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from skimage import draw

from napari_line_segments import METHODS, Detection, Plsc, detect, detect_points, edit

H = [(20, 9.5), (20, 50.5)]


def picture(*lines, side=64):
    mask = np.zeros((side, side), bool)
    for ends in lines:
        mask[draw.line(*ends)] = True
    return mask


def in_order(ends):
    return sorted(map(tuple, np.asarray(ends)), key=lambda end: end[::-1])


def assert_ends(found, expected, atol=0.3):
    assert_allclose(in_order(found), in_order(expected), atol=atol)


def shares_at(result, place):
    return result.memberships.toarray()[(result.points == place).all(axis=1)][0]


def emptied(result):
    return edit.delete(result, result.ids)


@pytest.mark.parametrize("spacing", [1, 0.01, (2, 0.5)])
@pytest.mark.parametrize(
    "add",
    [
        lambda result: edit.add_at(result, (21.5, 40)),
        lambda result: edit.add_line(result, [(22, 15), (18.5, 44)]),
    ],
)
def test_a_click_or_a_rough_line_snaps_to_a_missed_object(line, add, spacing):
    result = add(detect(line, Plsc(min_length=100), spacing=spacing))
    assert_ends(result.segments[0], H)
    assert_allclose(result.widths, detect(line, spacing=spacing).widths, rtol=0.1)
    assert result.origins.tolist() == ["drawn"]
    assert (result.labels == 0).all()


def test_a_click_finds_the_whole_of_a_long_object():
    result = emptied(detect(picture((300, 10, 300, 590), side=600)))
    assert_ends(edit.add_at(result, (301, 30)).segments[0], [(300, 9.5), (300, 590.5)])


def test_a_rough_line_bridges_the_gaps_under_it_and_ignores_its_neighbour():
    mask = picture((20, 2, 20, 17), (20, 46, 20, 61), (26, 2, 26, 61))
    result = edit.add_line(emptied(detect(mask)), [(21, 4), (19, 60)])
    assert_ends(result.segments[0], [(20, 1.5), (20, 61.5)])


@pytest.mark.parametrize("sign", [1, -1])
@pytest.mark.parametrize("others", [False, True])
def test_an_object_below_the_threshold_is_found_in_the_grey_image(sign, others):
    image = np.random.default_rng(0).normal(0, 1, (64, 64))
    image[19:22, 10:51] += 4
    image[44:47, 10:51] += 40 * others
    result = detect(image > 20)
    with pytest.raises(ValueError, match="no object was found"):
        edit.add_at(result, (21, 30))
    assert_ends(edit.add_at(result, (21, 30), image=sign * image).segments[-1], H, atol=1.5)
    with pytest.raises(ValueError, match="no object was found"):
        edit.add_at(result, (6, 30), image=sign * image)


@pytest.mark.parametrize("unit", [1e-6, 1.0])
@pytest.mark.parametrize("dims", [2, 3])
def test_edits_work_on_point_sets(dims, unit):
    rng = np.random.default_rng(0)
    ends = np.array([[10, 20, 30], [80, 70, 60]])[:, :dims]
    rod = np.linspace(*ends, 150) + rng.normal(0, 0.5, (150, dims))
    result = emptied(detect_points(unit * np.vstack([rod, rng.uniform(0, 100, (60, dims))])))
    result = edit.add_at(result, unit * ends.mean(axis=0))
    assert_ends(result.segments[0] / unit, ends, atol=2)
    assert (result.labels[:150] == 0).mean() > 0.97
    assert (result.labels[150:] == -1).mean() > 0.9
    assert_allclose(edit.split(result, unit * ends.mean(axis=0)).table().length / unit, 44, atol=5)


def test_a_click_snaps_in_a_volume():
    mask = np.zeros((12, 30, 40), bool)
    mask[4:7, 10:13, 5:35] = True
    result = edit.add_at(emptied(detect(mask)), (5, 12, 20))
    assert_ends(result.segments[0], [(5, 11, 4.5), (5, 11, 34.5)], atol=0.6)


def test_a_line_over_nothing_stays_as_drawn_with_no_confidence(line):
    table = edit.add_line(detect(line), [(40, 10), (40, 20)]).table()
    assert table[["id", "length", "origin"]].iloc[1].tolist() == [1, 10, "drawn"]
    assert table[["significance", "angle_error", "position_error"]].iloc[1].isna().all()


def test_posteriors_follow_at_a_crossing(cross):
    before = detect(cross)
    deleted = edit.delete(before, 0)
    assert_allclose(shares_at(deleted, (32, 32)), [1], atol=0.02)
    assert (deleted.labels == -1).sum() == 44 + 3
    again = edit.add_line(deleted, before.segments[0] + 1)
    assert again.ids.tolist() == [1, 2]
    assert_allclose(again.memberships.toarray()[:, ::-1], before.memberships.toarray(), atol=0.1)
    assert_allclose(again.significance[::-1], before.significance, rtol=0.3)
    assert_allclose(shares_at(before, (32, 32)), 0.5, atol=0.05)  # the old result is as it was


def test_typicalities_of_neighbours_are_not_shared_out(cross):
    before = detect(cross, "spcls")
    after = edit.move(before, 0, before.segments[0])
    assert_array_equal(after.memberships.toarray()[:, 1], before.memberships.toarray()[:, 1])
    assert shares_at(after, (32, 32))[0] == pytest.approx(1, abs=0.05)


def test_an_edit_leaves_far_memberships_exactly_as_they_were():
    before = detect(picture((5, 5, 25, 25), (5, 25, 25, 5), (40, 40, 60, 60), (40, 60, 60, 40)))
    after = edit.move(before, edit.segment_at(before, (8, 8)), [(5, 6), (20, 22)])
    far = before.points[:, 0] > 30
    assert_array_equal(after.memberships.toarray()[far], before.memberships.toarray()[far])
    assert (after.labels != before.labels).any()


def test_merging_joins_ends_and_text():
    result = detect(picture((20, 2, 20, 17), (20, 46, 20, 61)))
    result = edit.annotate(edit.annotate(result, [0, 1], class_="jet"), 1, note="faint")
    result = edit.merge(edit.annotate(result, 0, note="foot"), [1, 0])
    assert_ends(result.segments[0], [(20, 1.5), (20, 61.5)])
    [row] = result.table()[["id", "origin", "class", "note"]].to_numpy().tolist()
    assert row == [0, "edited", "jet", "foot; faint"]


def test_merging_side_by_side_adds_up_the_widths():
    halves = edit.from_segments([[(10, 0), (10, 50)], [(13, 0), (13, 50)]], 3)
    merged = edit.merge(halves, [0, 1])
    assert_ends(merged.segments[0], [(11.5, 0), (11.5, 50)], atol=1e-9)
    assert merged.widths == pytest.approx(6)


def test_the_pieces_of_a_split_fit_their_own_points():
    result = detect(picture((20, 2, 20, 27), (20, 46, 20, 61)), Plsc(max_gap=30))
    result = edit.split(edit.annotate(result, 0, note="two"), (21, 35))
    assert_ends(result.segments[0], [(20, 1.5), (20, 27.5)])
    assert_ends(result.segments[1], [(20, 45.5), (20, 61.5)])
    assert result.table()[["id", "origin", "note"]].to_numpy().tolist() == [
        [0, "edited", "two"],
        [1, "edited", "two"],
    ]


def test_a_split_keeps_an_end_that_was_placed_by_hand(line):
    result = edit.split(edit.move(detect(line), 0, [(20, 9.5), (20, 62)]), (20, 30))
    assert_ends(result.segments[0], [(20, 30), (20, 62)])


def test_refit_keeps_hand_edits_and_explains_the_rest():
    mask = picture(
        (20, 5, 20, 58), (5, 15, 50, 15), (5, 22, 50, 22), (5, 9, 50, 9), (60, 30, 60, 60)
    )
    before = detect(mask)
    short, crossing, noted, gone, far = (
        edit.segment_at(before, place) for place in [(20, 40), (9, 15), (9, 22), (9, 9), (60, 50)]
    )
    edited = edit.move(before, short, [(20.2, 4.5), (20.2, 30)])
    edited = edit.delete(edit.annotate(edited, noted, note="mine"), gone)
    table = edit.refit(edited).table().set_index("id")
    assert set(table.index) == {short, crossing, noted, far, 5}
    ends = ["row0", "col0", "row1", "col1"]
    kept = [short, noted, far]
    assert_array_equal(table.loc[kept, ends], edited.table().set_index("id").loc[kept, ends])
    assert_ends(table.loc[5, ends].to_numpy(float).reshape(2, 2), [(20, 30.5), (20, 58.5)], 1.1)
    assert table.origin[[short, 5]].tolist() == ["edited", "detected"]


def test_refit_makes_a_detected_segment_give_way_to_a_drawn_one(line):
    drawn = edit.add_line(detect(line), [(20, 9.5), (20, 25.5)], snap=False)
    result = edit.refit(drawn)
    assert result.ids.tolist() == [0, 1]
    assert_ends(result.segments[0], [(20, 25.5), (20, 50.5)], atol=1)
    assert_array_equal(result.segments[1], drawn.segments[1])


def test_refit_does_not_break_a_segment_where_pixels_were_excluded(line):
    blind = np.tile(abs(np.arange(64) - 30) < 8, (64, 1))
    result = edit.refit(edit.add_line(detect(line, exclude=blind), [(5, 15), (40, 15)]))
    assert len(result.ids) == 2
    assert_ends(result.segments[0], H)


def test_edits_carry_over_to_a_fresh_detection():
    lines = (10, 5, 10, 58), (20, 5, 20, 50), (30, 5, 30, 40)
    edited = edit.delete(edit.split(detect(picture(*lines)), (10, 25)), 1)
    result = edit.keep_edits(edited, detect(picture(*lines, (50, 2, 50, 62))))
    assert result.ids.tolist() == [0, 2, 3, 4]
    assert_array_equal(result.segments[[0, 2]], edited.segments[[0, 2]])
    assert_allclose(result.segments[[1, 3], 0, 0], [30, 50], atol=0.1)
    assert_array_equal(result.labels == -1, result.points[:, 0] == 20)


@pytest.mark.parametrize(
    ("ranges", "left"),
    [
        ({"length": (15, None)}, [1, 2]),
        ({"length": (None, 15)}, [0]),
        ({"width": (1.5, 2.5)}, [1]),
        ({"angle": (-50, -40)}, [1]),
        ({"angle": (80, -80)}, [2]),
        ({"significance": (6, None)}, [1, 2]),
        ({"length": (15, None), "width": (None, 2)}, [1]),
    ],
)
def test_filters_work_both_ways(ranges, left):
    ends = [[(0, 0), (0, 10)], [(0, 0), (20, 20)], [(0, 0), (30, 0)]]
    whole = edit.from_segments(ends, [1, 2, 3], significance=[5, 9, np.nan])
    filtered = edit.filter_segments(whole, **ranges)
    assert filtered.visible().ids.tolist() == left
    assert edit.filter_segments(filtered).visible().table().equals(whole.table())


def test_the_points_of_a_hidden_segment_are_clutter_only_in_view(cross):
    result = edit.filter_segments(detect(cross), angle=(0, None))
    assert (result.labels == -1).sum() == 3
    assert (result.visible().labels == -1).sum() in (47, 48)
    with pytest.raises(ValueError, match="which the filters hide"):
        edit.add_at(result, (15, 15))


@pytest.mark.parametrize(
    ("step", "cause"),
    [
        (lambda r: edit.delete(r, 7), "no segment with id 7"),
        (lambda r: edit.delete(r, 0.5), "whole numbers"),
        (lambda r: edit.merge(r, [0, 0]), "two segments or more"),
        (lambda r: edit.split(r, (50, 50)), "no segment there"),
        (lambda r: edit.split(r, (20, 52)), "between its ends"),
        (lambda r: edit.add_at(r, (20, 30)), "segment 0 already"),
        (lambda r: edit.add_at(r, (500, -30)), "no object was found"),
        (lambda r: edit.add_at(r, (1, 2, 3)), r"shape \(2,\)"),
        (lambda r: edit.add_line(r, [(0, 0), (np.nan, 1)]), "finite"),
        (lambda r: edit.add_line(r, [(0, 0), (1, 1)], width=-1), "width must be"),
        (lambda r: edit.add_at(r, (40, 30), reach=0), "reach must be"),
        (lambda r: edit.annotate(r, 0, note=3), "must be text"),
        (lambda r: edit.filter_segments(r, size=(1, 2)), "not by 'size'"),
        (lambda r: edit.filter_segments(r, length=(2, 1)), "run upwards"),
        (lambda r: edit.from_segments([(0, 0), (1, 1)]), "shape"),
        (lambda r: edit.from_segments([H, H], ids=[1, 1]), "distinct"),
    ],
)
def test_bad_requests_are_named(line, step, cause):
    with pytest.raises((TypeError, ValueError), match=cause):
        step(detect(line))


places = st.tuples(st.floats(-5, 70), st.floats(-5, 70))
steps = st.tuples(st.sampled_from("amsdvr"), st.integers(0, 9), places, places)


@pytest.mark.parametrize("method", METHODS)
@settings(max_examples=12)
@given(script=st.lists(steps, min_size=1, max_size=6))
def test_any_run_of_edits_keeps_a_result_whole(method, script):
    result = detect(picture((10, 10, 54, 54), (10, 54, 54, 10), (30, 2, 30, 60)), method)
    result.table()
    used = set(result.ids)
    for step, k, a, b in script:
        before, ids = result, np.roll(result.ids, k)
        if step == "a" or len(ids) < 2:
            result = edit.add_line(result, [a, b])
        elif step == "s" and result.table().length.max() > 5:
            longest = result.table().length.argmax()
            result = edit.split(result, result.segments[longest].mean(axis=0), result.ids[longest])
        elif step == "m":
            result = edit.merge(result, ids[:2])
        elif step == "d":
            result = edit.delete(result, ids[0])
        else:
            result = edit.move(result, ids[0], [a, b]) if step == "v" else edit.refit(result)
        assert not (set(result.ids) - set(before.ids)) & used
        used |= set(result.ids)
    shares = result.memberships.toarray()
    assert len(set(result.ids)) == len(result.segments) == shares.shape[1]
    assert (shares >= 0).all()
    assert (shares.sum(axis=1) < 1 + 1e-6).all() or result.membership_kind == "typicality"
    owned = np.flatnonzero(result.labels >= 0)
    assert (shares[owned, result.labels[owned]] > 0).all()
    # The errors that were kept up edit by edit are those of the whole.
    fields = {name: getattr(result, name) for name in Detection.__dataclass_fields__}
    anew = Detection(**fields | {"memberships": sparse.csc_array(shares)})
    assert_allclose(result.angle_errors, anew.angle_errors, rtol=1e-6)


def test_a_kept_segment_is_as_wide_as_its_pixels_now_are():
    mask = np.zeros((80, 100), bool)
    mask[20:23, 10:60] = True
    kept = edit.keep_edits(edit.annotate(detect(mask), 0, note="x"), detect(mask, spacing=(2, 1)))
    assert kept.widths == pytest.approx([6], abs=0.1)
