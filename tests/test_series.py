import threading
import time
import weakref
from collections import Counter
from datetime import timedelta
from functools import partial

import dask.array as da
import numpy as np
import pandas as pd
import pytest
import zarr
from astropy import units
from astropy.time import Time
from pandas.testing import assert_frame_equal

from napari_line_segments import (
    Plsc,
    detect,
    detect_frames,
    detect_image,
    detect_series,
    find_foreground,
)
from napari_line_segments.core.parallel import each
from napari_line_segments.scheduling import run_tasks
from napari_line_segments.series import stacks


@pytest.fixture
def film():
    """A bar that moves down a row a frame, and is gone in frame 5."""
    stack = np.zeros((12, 48, 64), np.uint8)
    for frame in set(range(12)) - {5}:
        stack[frame, 10 + frame : 13 + frame, 10:51] = 255
    return stack


@pytest.fixture
def grey(film):
    return 100 + film / 10 + np.random.default_rng(0).normal(size=film.shape)


class Counted:
    """An array that counts how often each frame is read, and how many reads are still held."""

    def __init__(self, array):
        self.array, self.shape, self.dtype, self.ndim = array, array.shape, array.dtype, array.ndim
        self.reads, self.held = Counter(), []

    def __getitem__(self, key):
        self.reads.update(np.atleast_1d(np.arange(len(self.array))[key[0]]).tolist())
        values = self.array[key].copy()
        self.held.append(weakref.ref(values))
        return values


def test_each_frame_is_as_detect_gives_it_and_a_blank_one_has_no_rows(film):
    series = detect_series(film, Plsc(min_length=20), spacing=2)
    table = series.table()
    assert table["frame"].tolist() == [0, 1, 2, 3, 4, 6, 7, 8, 9, 10, 11]
    assert series[5].segments.shape == (0, 2, 2)
    assert series.overview()["segments"].tolist() == [1] * 5 + [0] + [1] * 6
    one = table[table["frame"] == 7].drop(columns="frame").reset_index(drop=True)
    assert_frame_equal(one, detect(film[7], Plsc(min_length=20), spacing=2).table())


@pytest.mark.parametrize("axis", [0, 1, -1])
@pytest.mark.parametrize("store", ["numpy", "memmap", "zarr", "dask", "dask in blocks"])
def test_every_store_and_time_axis_gives_one_table(film, tmp_path, monkeypatch, store, axis):
    monkeypatch.setattr(stacks, "BLOCK_BYTES", 3 * film[0].nbytes)
    array = np.moveaxis(film, 0, axis).copy()
    np.save(tmp_path / "film.npy", array.astype(">f4"))
    stack = {
        "numpy": lambda: array,
        "memmap": lambda: np.load(tmp_path / "film.npy", mmap_mode="r"),
        "zarr": lambda: zarr.create_array(tmp_path / "film.zarr", data=array, chunks=(7, 9, 11)),
        "dask": lambda: da.from_array(array, {axis % 3: 1}),
        "dask in blocks": lambda: da.from_array(array, 20),
    }[store]()
    assert_frame_equal(detect_series(stack, time_axis=axis).table(), detect_series(film).table())


@pytest.mark.parametrize("is_lazy", [False, True])
def test_each_frame_is_read_once_and_few_are_held(film, monkeypatch, is_lazy):
    monkeypatch.setattr("numba.config.NUMBA_NUM_THREADS", 2)
    counted = Counted(np.tile(film, (5, 1, 1)))
    stack = da.from_array(counted, (1, -1, -1), name=False, meta=film[:0]) if is_lazy else counted
    held = [sum(ref() is not None for ref in counted.held) for _ in detect_frames(stack)]
    assert counted.reads == Counter(range(60))
    assert max(held) <= 10


@pytest.mark.parametrize("chunks", [4, 12, (3, 8, 1)])
@pytest.mark.parametrize("blank", [0, 11])
def test_frames_that_share_a_chunk_are_read_together(film, chunks, blank):
    film[:blank], reads = 0, []
    stack = da.from_array(film, (chunks, -1, -1))
    detect_series(stack.map_blocks(lambda x: reads.append(len(x)) or x, meta=film[:0]))
    assert sum(reads) == 12


def test_closing_the_generator_stops_the_work_and_its_threads(film, monkeypatch):
    monkeypatch.setattr("numba.config.NUMBA_NUM_THREADS", 2)
    counted, before = Counted(np.tile(film > 0, (5, 1, 1))), set(threading.enumerate())
    frames = detect_frames(counted)
    assert next(frames)[0] == 0
    frames.close()
    assert len(counted.reads) <= 5
    assert set(threading.enumerate()) <= before


def test_tasks_run_at_once_but_those_of_a_task_in_its_thread(monkeypatch):
    monkeypatch.setattr("numba.config.NUMBA_NUM_THREADS", 2)
    both = threading.Barrier(2, timeout=30)

    def task():
        both.wait()
        threads = {*run_tasks(threading.get_ident, [(), ()]), *each(pause, range(4))}
        both.wait()
        return threads == {threading.get_ident()}

    def pause(_):
        time.sleep(0.005)  # in which a helper would take the next job
        return threading.get_ident()

    assert list(run_tasks(task, [(), ()])) == [True, True]
    [turns] = run_tasks(each, [(lambda _: both.wait(), range(2))])  # a lone task has both threads
    assert sorted(turns) == [0, 1]


@pytest.mark.parametrize("is_ink", [False, True])
def test_the_foreground_of_masks_is_decided_once(film, is_ink):
    film[0] = 255 - film[0]  # alone, its bar would be taken for the objects
    series = detect_series(255 - film if is_ink else film)
    assert len(series[0].points) == 48 * 64 - 3 * 41
    assert len(series[1].points) == 3 * 41


def test_the_only_frame_that_is_not_blank_decides(film):
    film[:-1] = 0
    assert detect_series(255 - film).table()["frame"].tolist() == [11]


@pytest.mark.parametrize("value", [0, 1, np.nan])
@pytest.mark.parametrize("foreground", [None, "above", "bright", "auto"])
def test_a_blank_series_has_the_usual_columns(film, value, foreground):
    table = detect_series(np.full((3, 48, 64), value), foreground=foreground).table()
    assert table.empty
    assert list(table) == list(detect_series(film).table())


def test_grey_frames_share_one_threshold(grey):
    grey[2] = np.nan
    overview = detect_series(grey, foreground="above").overview()
    [threshold] = overview["threshold"].unique()
    assert 103 < threshold < 123
    assert overview["segments"].tolist() == [1, 1, 0, 1, 1, 0] + [1] * 6
    assert overview["points"][5] <= 1  # a threshold of its own would cut into its noise
    assert overview["contrast"][5] == pytest.approx(0.01, rel=0.1)


def test_ridges_and_a_function_find_what_they_do_in_one_frame(grey):
    lines, mask = detect_image(grey[3]), partial(find_foreground, kind="bright")
    for foreground, alone in {"auto": lines, "bright": lines, mask: detect(mask(grey[3]))}.items():
        assert len(alone.segments) == 1
        series = detect_series(grey, foreground=foreground, frames=[3])
        assert list(series) == [series[3]]
        np.testing.assert_array_equal(series[3].segments, alone.segments)


@pytest.mark.parametrize("settings", [{}, {"foreground": "above", "threshold": 0}])
def test_within_and_exclude_hold_in_every_frame(film, settings):
    columns = np.broadcast_to(np.arange(64), (48, 64))
    table = detect_series(film, within=columns < 41, exclude=columns < 20, **settings).table()
    assert table["length"].tolist() == pytest.approx([21] * 11, abs=0.5)


def test_frames_may_be_volumes():
    stack = np.zeros((2, 20, 24, 40), bool)
    stack[:, 8:11, 10:13, 5:35] = True
    assert detect_series(stack).table()["plane0"].tolist() == pytest.approx([9, 9], abs=0.1)


DATES = ["2020-01-01T23:59:55", "2020-01-02T00:00:00", "2020-01-02T00:00:05"]


@pytest.mark.parametrize(
    "times",
    [
        *(5, [0, 5, 10], np.array([0, 5, 10], object), timedelta(seconds=5), 1 / 12 * units.min),
        *(DATES, np.array(DATES, "S"), pd.to_datetime(DATES, utc=True), Time(DATES)),
    ],
)
def test_times_come_in_many_forms(film, times):
    assert detect_series(film[:3], times=times).table()["time"].tolist() == pytest.approx(
        [0, 5, 10]
    )


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"time_axis": 3}, "time_axis must be an axis"),
        ({"times": [1, 2]}, "each of 12 frames"),
        ({"times": [str(k) for k in range(10, 22)]}, "numbers, or dates"),
        ({"times": 0}, "rise from each frame"),
        ({"frames": [12]}, "from 0 to 11"),
        ({"foreground": "light"}, "foreground must be one of"),
        ({"threshold": 3}, "a threshold needs foreground"),
        ({"within": np.ones((3, 3))}, "within has shape"),
        ({"spacing": -1}, "spacing must be"),
    ],
)
def test_a_bad_setting_is_named(film, settings, message):
    with pytest.raises(ValueError, match=message):
        detect_series(film, **settings)


def test_a_bad_stack_is_named(film, grey):
    odd = film.copy()
    odd[2, 0, 0] = 7
    cases = {
        "use detect for one image": film[0],
        "no frames": film[:0],
        "colour image": np.dstack([film[0]] * 3),
        "compute_chunk_sizes": da.asarray(film)[da.asarray(film).any(axis=(1, 2))],
        "set foreground to 'bright'": grey,
        "frame 2: .*more than two values": odd,
        "set foreground to 'high' or 'low'": np.indices((3, 20, 20))[1].clip(6, 7),
    }
    for message, stack in cases.items():
        with pytest.raises(ValueError, match=message):
            detect_series(stack)
