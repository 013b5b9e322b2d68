"""A real cluster of two worker processes, on this machine alone."""

import os

import dask.array as da
import numpy as np
import psutil
import pytest
from distributed import Client
from pandas.testing import assert_frame_equal

from napari_line_segments import Series, detect_frames, detect_series
from napari_line_segments.scheduling import active_client, run_tasks


@pytest.fixture(scope="module")
def film():
    stack = np.random.default_rng(0).random((24, 96, 96)) < 0.01
    for frame in range(24):
        stack[frame, 60 - frame : 90, 20:24] = stack[frame, 10 + frame, 40:90] = True
    return stack.astype(np.uint8)


@pytest.fixture(scope="module")
def expected(film):
    assert active_client() is None
    return detect_series(film).table()


@pytest.fixture(scope="module")
def client(expected):
    # With no dashboard the scheduler still has a status page, by default on a fixed port.
    unseen = {"dashboard": False, "dashboard_address": "127.0.0.1:0"}
    with Client(
        n_workers=2, threads_per_worker=1, host="127.0.0.1", scheduler_kwargs=unseen
    ) as client:
        yield client


def test_tasks_run_on_the_workers(client):
    assert set(run_tasks(os.getpid, [()] * 8)) <= set(client.run(os.getpid).values())


def test_the_table_is_identical(client, film, expected):
    lazy = da.from_array(film, (1, 50, 50))
    for stack in (film, lazy, lazy.persist(), lazy.rechunk({0: 7})):
        assert_frame_equal(detect_series(stack).table(), expected, check_exact=True)


def test_an_error_comes_back_with_its_frame(client, film):
    odd = film.copy()
    odd[1, 0, 0] = 7
    with pytest.raises(ValueError, match="frame 1: "):
        detect_series(odd)


def test_the_table_is_identical_after_a_worker_is_killed_in_a_frame(
    client, film, expected, tmp_path
):
    workers, note = set(client.run(os.getpid).values()), tmp_path / "killed"

    def fatal_once(frame):
        if frame[22, 40:90].all() and os.getpid() in workers and not note.exists():
            note.write_text(str(os.getpid()))
            psutil.Process().kill()
        return frame

    frames = detect_frames(da.from_array(film, (1, -1, -1)), foreground=fatal_once)
    assert_frame_equal(Series(dict(frames), film.shape).table(), expected, check_exact=True)
    assert int(note.read_text()) in workers - set(client.run(os.getpid).values())
