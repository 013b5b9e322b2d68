"""The time of `line-segments` from start to exit, on small and large inputs."""

import os
import subprocess
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
import tifffile
import zarr
from PIL import Image

from .scenes import field

RUNS = {
    "--help": "--help",
    "detect --help": "detect --help",
    "One PNG, 512 x 512": "detect many/0.png --out one",
    "100 such PNGs": "detect many --out all",
    "The same again, all done before": "detect many --out all",
    "One PNG, 4096 x 4096": "detect large.png --out large",
    "TIFF of 100 frames, 512 x 512, with tracks": "detect stack.tif --out stack --tracks",
    "zarr, 10,240 x 10,240, in tiles": "detect mosaic.zarr --out mosaic",
}


def write_inputs(folder: Path) -> None:
    small, large = (field(np.random.default_rng(0), side).mask for side in (512, 2048))
    frames = np.stack([np.roll(small, shift, axis=1) for shift in range(100)])
    (folder / "many").mkdir()
    for number, frame in enumerate(frames):
        Image.fromarray(frame).save(folder / "many" / f"{number}.png")
    Image.fromarray(np.tile(large, (2, 2))).save(folder / "large.png")
    tifffile.imwrite(folder / "stack.tif", frames.astype(np.uint8))
    zarr.create_array(folder / "mosaic.zarr", data=np.tile(large, (5, 5)), chunks=(1024, 1024))


def timed(words: str, folder: Path) -> dict[str, float]:
    command = [sys.executable, "-m", "napari_line_segments.cli", *words.split()]
    # With bytecode, as pip installs it. Without, the start takes three times as long.
    env = os.environ | {"PYTHONDONTWRITEBYTECODE": "", "PYTHONPYCACHEPREFIX": str(folder / "pyc")}
    start, before = time.perf_counter(), os.times()
    subprocess.run(command, cwd=folder, env=env, check=True, stdout=subprocess.DEVNULL)
    return {
        "seconds": time.perf_counter() - start,
        "CPU seconds": sum(os.times()[2:4]) - sum(before[2:4]),
    }


if __name__ == "__main__":
    with TemporaryDirectory() as name:
        write_inputs(Path(name))
        timed("detect many/0.png stack.tif mosaic.zarr --out compiled --tracks", Path(name))
        rows = {title: timed(words, Path(name)) for title, words in RUNS.items()}
    print(pd.DataFrame(rows).T.round(2).to_markdown())
