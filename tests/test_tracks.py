from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
import tifffile
from astropy.table import Table
from hypothesis import given
from hypothesis import strategies as st
from pandas.testing import assert_frame_equal

from napari_line_segments import (
    Series,
    detect_series,
    load_result,
    load_series,
    save_result,
    save_series,
    track,
)
from napari_line_segments.edit import add_line, delete, filter_segments, from_segments
from napari_line_segments.io.export import write_table
from napari_line_segments.io.export_series import write_series_labels, write_series_rois
from napari_line_segments.io.imports import read_segments
from napari_line_segments.io.rois import read_rois
from napari_line_segments.measure.solar import Limb
from napari_line_segments.series.measuring import measure_series
from napari_line_segments.series.plots import plot_track

LIMB = Limb((1000, 22), 910, arcsec_per_pixel=0.1, km_per_arcsec=725)


@pytest.fixture(scope="module")
def cube():
    """A jet that grows 3 pixels a frame, a still bar in frames 2 to 7, and a blank frame 4."""
    stack = np.zeros((10, 90, 64), bool)
    for frame in range(10):
        stack[frame, 60 - 3 * frame : 80, 20:25] = True
    stack[2:8, 20:50, 45:48] = True
    stack[4] = False
    return stack


@pytest.fixture(scope="module")
def tracks(cube):
    return track(detect_series(cube, times=5))


def series_of(frames, width=5.0, **fields):
    results = {k: from_segments(np.reshape(x, (-1, 2, 2)), width) for k, x in enumerate(frames)}
    return Series(results, (len(frames), 400, 400), **fields)


def upright(column, length, foot=300):
    return [[foot, column], [foot - length, column]]


def members(tracks):
    return tracks.detections.groupby("track")["frame"].agg(list).tolist()


def test_a_tip_speed_in_km_per_second_across_a_blank_frame_with_time_first_or_last(cube):
    jet = cube[..., :40]
    first = track(detect_series(jet, times=5), limb=LIMB)
    [row] = first.summary.itertuples()
    assert (row.tip_speed, row.deceleration, row.sideways_speed) == pytest.approx(
        (43.5, 0, 0), abs=1e-3
    )
    assert (row.lifetime, row.missed, row.detections) == (50, 1, 9)
    assert (row.max_length, row.width) == pytest.approx((47 * 72.5, 5 * 72.5), rel=1e-3)
    assert first.summary.attrs["units"]["tip_speed"] == "km/s"
    last = track(detect_series(np.moveaxis(jet, 0, -1), time_axis=-1, times=5), limb=LIMB)
    assert_frame_equal(last.summary, first.summary)
    assert_frame_equal(last.detections, first.detections)


def test_spacing_or_an_affine_gives_the_scale_too(cube):
    scaled = track(detect_series(cube, times=5, spacing=72.5, unit="km"))
    turned = [[0, 72.5, 9], [-72.5, 0, 9], [0, 0, 1]]
    mapped = track(detect_series(cube, times=5, unit="km"), to_world=turned)
    for summary in (scaled.summary, mapped.summary):
        assert summary["tip_speed"].tolist() == pytest.approx([43.5, 0], abs=1e-3)
        assert summary.attrs["units"]["deceleration"] == "km/s2"


def test_a_parabola_at_uneven_times_gives_its_launch_speed_and_deceleration():
    times = np.array([0, 4, 9, 13, 20, 24, 29.0])
    frames = [upright(100 + 0.5 * t, 30 + 8 * t - 0.25 * t**2) for t in times]
    frames[2].reverse()
    [row] = track(series_of(frames, times=1000 + times)).summary.itertuples()
    assert (row.tip_speed, row.deceleration, row.sideways_speed) == pytest.approx((8, 0.5, 0.5))
    assert (row.foot_row, row.start) == pytest.approx((300, 1000))


def test_the_flags_tell_which_tracks_are_cut_off(tracks):
    assert tracks.summary[["cut_start", "cut_end"]].values.tolist() == [[1, 1], [0, 0]]
    edges = track(series_of([[upright(50, 300), upright(90, 50)]])).summary
    assert edges["border"].tolist() == [True, False]
    assert edges[["tip_speed", "deceleration", "sideways_speed"]].isna().all(axis=None)


def test_close_jets_keep_their_tracks_while_their_midpoints_change_places():
    lengths = [(40, 140), (90, 90), (140, 40)]
    found = track(series_of([[upright(100, a), upright(109, b)] for a, b in lengths]))
    assert found.detections.groupby("track")["col0"].agg(set).tolist() == [{100}, {109}]


def test_a_jet_may_move_its_width_sideways_and_its_tip_fifty_pixels_a_frame():
    frames = [upright(100 + 7 * k, 20 + 50 * k) for k in range(4)]
    assert members(track(series_of(frames, 7))) == [[0, 1, 2, 3]]


@pytest.mark.parametrize(
    "other", [[[300, 100], [260, 140]], upright(140, 50), upright(100, 50, foot=240)]
)
def test_another_axis_or_foot_is_another_track(other):
    assert members(track(series_of([upright(100, 50), other]))) == [[0], [1]]


def test_gaps_are_bridged_up_to_the_limit():
    jet, bar = upright(100, 50), upright(200, 50)
    series = series_of([[jet, bar], bar, bar, [jet, bar], bar, bar, bar, [jet, bar]])
    assert members(track(series)) == [[0, 3], list(range(8)), [7]]
    assert members(track(series, max_missed=3)) == [[0, 3, 7], list(range(8))]


def test_every_nth_frame_is_a_series_with_no_gaps(cube):
    [row] = track(detect_series(cube[..., :40], frames=[1, 5, 9])).summary.itertuples()
    assert (row.missed, row.cadence, row.tip_speed) == pytest.approx((0, 4, 3))


@given(st.lists(st.integers(0, 6), min_size=1, max_size=6), st.integers(0, 99))
def test_each_segment_is_in_one_track_and_each_track_once_in_a_frame(counts, seed):
    rng = np.random.default_rng(seed)
    series = series_of([upright(100, 50) + rng.normal(0, 4, (n, 2, 2)) for n in counts])
    found = track(series)
    thinned = found.updated(series.map(lambda x: delete(x, x.ids[::2])))
    for result in (found, thinned.updated(series)):
        assert len(result.detections) == result.summary["detections"].sum() == sum(counts)
        assert not result.detections.duplicated(["track", "frame"]).any()


def test_splitting_and_joining_keep_the_text(tracks):
    parts = tracks.annotate(0, class_="II").split(0, 5).annotate(2, note="faint")
    assert members(parts) == [[0, 1, 2, 3], [2, 3, 5, 6, 7], [5, 6, 7, 8, 9]]
    whole = parts.join([2, 0])
    assert members(whole) == members(tracks)
    assert whole.summary[["class", "note"]].values.tolist() == [["II", "faint"], ["", ""]]
    assert whole.split(0, 1).summary["track"].tolist() == [0, 1, 3]


def test_edits_to_frames_keep_the_links_made_by_hand(tracks):
    parts = tracks.split(0, 7)
    lines = {4: [[79.5, 22], [47.5, 22]], 1: [[19.5, 46], [49.5, 46]], 9: [[5, 5], [5, 50]]}
    drawn = {k: add_line(parts.series[k], ends, snap=False) for k, ends in lines.items()}
    edited = parts.updated(parts.series.replaced(drawn))
    assert members(edited) == [list(range(7)), [1, 2, 3, 5, 6, 7], [7, 8, 9], [9]]


def test_deleting_takes_the_segments_and_a_filter_only_hides_them(tracks):
    assert len(tracks.delete(0).series.table()) == 5
    hidden = tracks.updated(tracks.series.map(filter_segments, width=(None, 4)))
    assert hidden.summary["track"].tolist() == [1]
    assert_frame_equal(hidden.updated(hidden.series.map(filter_segments)).summary, tracks.summary)


@pytest.mark.parametrize(
    ("edit", "message"),
    [
        (lambda x: x.join([0, 1]), "both in frame 2"),
        (lambda x: x.join([0]), "two tracks or more"),
        (lambda x: x.split(1, 2), "after its first frame"),
        (lambda x: x.delete(9), "no track 9"),
        (lambda x: track(x.series, max_missed=-1), "max_missed"),
        (lambda x: plot_track(x, 0, np.zeros((3, 9, 9))), "the stack is"),
    ],
)
def test_a_bad_request_is_named(tracks, edit, message):
    with pytest.raises(ValueError, match=message):
        edit(tracks)


def test_saved_tracks_and_series_come_back_whole(tracks, tmp_path):
    series = replace(tracks.series, metadata={"name": "é"}, unit="km")
    edited = track(series, limb=LIMB, to_world=2 * np.eye(3)).split(0, 5).annotate(2, note="007")
    edited = edited.delete(1)
    loaded = load_series(save_series(edited, tmp_path / "tracks.segments"))
    assert_frame_equal(loaded.detections, edited.detections)
    assert_frame_equal(loaded.summary, edited.summary)
    assert (loaded.next_track, loaded.series.metadata) == (3, {"name": "é"})
    assert len(loaded.series[2].deleted) == 1
    path = save_series(series, tmp_path / "series.segments")
    assert_frame_equal(load_series(path).table(), series.table())
    with pytest.raises(FileExistsError):
        save_series(series, path)


def test_the_wrong_kind_of_file_is_named(tracks, tmp_path):
    one = save_result(tracks.series[0], tmp_path / "one.segments")
    many = save_series(tracks, tmp_path / "many.segments")
    with pytest.raises(ValueError, match="load_result opens"):
        load_series(one)
    with pytest.raises(ValueError, match="load_series opens"):
        load_result(many)
    many.write_bytes(many.read_bytes()[:-100])
    with pytest.raises(ValueError, match=r"many\.segments .* cut short"):
        load_series(many)


def test_exports_carry_frame_and_track(tracks, cube, tmp_path):
    tracks = tracks.split(0, 5)
    write_series_labels(tracks, tmp_path / "labels.tif")
    expected = cube * np.where(np.arange(64) < 40, np.repeat([1, 3], 5)[:, None, None], 2)
    np.testing.assert_array_equal(tifffile.imread(tmp_path / "labels.tif"), expected)
    write_series_rois(tracks, tmp_path / "RoiSet.zip")
    rois = read_rois(tmp_path / "RoiSet.zip")
    assert [roi.position - 1 for roi in rois] == tracks.detections["frame"].tolist()
    assert rois[-1].name == "track-2-frame-9-segment-0"
    table = measure_series(tracks, 7.0 * cube)
    assert table["intensity_max"].tolist() == pytest.approx([7] * 14)
    write_table(table, tmp_path / "all.csv")
    assert pd.read_csv(tmp_path / "all.csv")["track"].equals(tracks.detections["track"])
    back = read_segments(tmp_path / "all.csv", plane=[9]).segments
    np.testing.assert_allclose(back, tracks.series[9].segments)


@pytest.mark.filterwarnings("error::astropy.units.UnitsWarning")
@pytest.mark.parametrize("suffix", [".ecsv", ".fits"])
def test_the_summary_is_written_with_its_units(tracks, tmp_path, suffix):
    write_table(track(tracks.series, limb=LIMB).summary, tmp_path / f"km{suffix}")
    assert Table.read(tmp_path / f"km{suffix}")["deceleration"].unit == "km / s2"
    write_table(track(replace(tracks.series, times=None)).summary, tmp_path / f"bare{suffix}")
    assert Table.read(tmp_path / f"bare{suffix}")["time_unit"].tolist() == ["frame"] * 2


def test_no_tracks_have_the_usual_columns_and_can_be_written(tracks, cube, tmp_path):
    none = track(detect_series(cube & False, times=5))
    assert none.summary.empty
    assert list(none.summary) == list(tracks.summary)
    assert load_series(save_series(none, tmp_path / "none.segments")).detections.empty
    write_table(measure_series(none, cube), tmp_path / "none.csv")
    write_series_rois(none, tmp_path / "none.zip")
    write_series_labels(none, tmp_path / "none.tif")
    assert not tifffile.imread(tmp_path / "none.tif").any()


def test_the_space_time_plot_shows_the_jet_under_its_tip(tracks, cube):
    [axes] = plot_track(tracks, 0, cube).axes
    assert axes.lines[0].get_ydata() == pytest.approx([20, 23, 26, 29, 35, 38, 41, 44, 47])
    lengths = np.ma.filled(axes.collections[0].get_array(), 0).sum(axis=0)
    assert lengths == pytest.approx(cube[:, :, 22].sum(axis=1), abs=1)
