"""Time and memory for a zarr mosaic, on threads and on one and two workers (Linux).

`python -m benchmarks.mosaic 8192` takes the side, a multiple of 4096; the default is 32768.
"""

import os
import sys
import time
from contextlib import nullcontext
from itertools import product
from pathlib import Path
from tempfile import TemporaryDirectory

import dask.array as da
import numpy as np
import pandas as pd
import zarr
from distributed import Client

from napari_line_segments import detect

from .scenes import Scene, field
from .score import f1

PATTERN = 4096
SHIFT = 256  # a field's strokes avoid the multiples of 512, which is where the seams are
RUNS = {"local threads": 0, "1 worker": 1, "2 workers": 2}


def write(folder: str, side: int) -> tuple[Scene, float]:
    """Repeat a field within a blank border. Gives its segments, and its share of foreground."""
    scene = field(np.random.default_rng(0), PATTERN)
    mosaic = zarr.create_array(folder, shape=(side, side), chunks=(1024, 1024), dtype="uint8")
    corners, count = np.array(list(product(range(SHIFT, side, PATTERN), repeat=2))), 0
    for row, col in corners.tolist():
        part = scene.mask[: side - SHIFT - row, : side - SHIFT - col]
        mosaic[row : row + part.shape[0], col : col + part.shape[1]] = part
        count += np.count_nonzero(part)
    segments = (scene.segments + corners[:, None, None]).reshape(-1, 2, 2)
    inside = segments.max(axis=(1, 2)) < side - SHIFT
    widths = np.tile(scene.widths, len(corners))
    return Scene(np.empty(0), segments[inside], widths[inside]), count / side**2


def peak_megabytes() -> float:
    """Unlike ru_maxrss, this starts afresh in a new process."""
    return int(Path("/proc/self/status").read_text().split("VmHWM:")[1].split()[0]) / 1024


def warm_up(folder: str) -> None:
    """Load the kernels, which is not timed."""
    detect(zarr.open_array(folder)[:1024, :1024]).table()


def run(folder: str, workers: int) -> tuple[pd.DataFrame, float, float]:
    """The table, the seconds until it is made, and the sum of the processes' peak memory."""
    warm_up(folder)
    cluster = {"threads_per_worker": 1, "host": "127.0.0.1", "dashboard_address": None}
    if workers:
        os.environ["NUMBA_NUM_THREADS"] = "1"  # so that a worker is one core
    with Client(n_workers=workers, **cluster) if workers else nullcontext() as client:
        if client:
            client.run(warm_up, folder)
        start = time.perf_counter()
        table = detect(da.from_zarr(folder)).table()
        seconds = time.perf_counter() - start
        others = client.run(peak_megabytes).values() if client else ()
    return table, seconds, peak_megabytes() + sum(others)


def main(side: int) -> None:
    with TemporaryDirectory() as folder:
        scene, share = write(folder, side)
        runs = {name: run(folder, workers) for name, workers in RUNS.items()}
    first = runs["local threads"][0]
    grade = f1(first[["row0", "col0", "row1", "col1"]].to_numpy().reshape(-1, 2, 2), scene)
    print(f"{side:,} x {side:,}, {share:.1%} on: {len(first):,} segments, F1 {grade:.3f}\n")
    rows = {
        name: {
            "seconds": round(seconds, 1),
            "speed-up on 1 worker": round(runs["1 worker"][1] / seconds, 2),
            "peak MB, all processes": round(peak),
            "same table": table.equals(first),
        }
        for name, (table, seconds, peak) in runs.items()
    }
    print(pd.DataFrame(rows).T.to_markdown())


if __name__ == "__main__":
    from .mosaic import main as importable  # workers cannot unpickle what is in __main__

    importable(int(sys.argv[1]) if sys.argv[1:] else 32768)
