"""Print the tables of docs/series.md."""

from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
from scipy import ndimage

from napari_line_segments import Series, detect, detect_series, load_series, save_series, track

from .films import Film, jets, track_f1
from .timing import seconds

FILMS = {
    "slow drift": {},
    "drift of about one width a frame": {"drift": 5.0},
    "short lives, tips up to 50 px a frame": {"lives": (4, 8), "count": 150},
    "a quarter of sightings missed": {"unseen": 0.25},
}


def by_components(series: Series, film: Film) -> pd.DataFrame:
    """The same segments, each in the connected component in space and time under its middle."""
    table, events = series.table(), ndimage.label(film.stack)[0]
    middles = (table[["row0", "col0"]].to_numpy() + table[["row1", "col1"]].to_numpy()) / 2
    return table.assign(track=events[table["frame"], *middles.round().astype(int).T])


def accuracy(seeds: range = range(3)) -> pd.DataFrame:
    rows = []
    for name, settings in FILMS.items():
        for seed in seeds:
            film = jets(np.random.default_rng(seed), **settings)
            series = detect_series(film.stack)
            rivals = track(series).detections, by_components(series, film)
            rows.append([name, *(track_f1(found, film) for found in rivals)])
    table = pd.DataFrame(rows, columns=["jets", "track", "connected components"])
    return table.groupby("jets", sort=False).mean()


def speed(frames: int = 400) -> pd.DataFrame:
    film = jets(np.random.default_rng(0), frames // 10, side=768, count=170).stack
    stack = np.tile(film, (10, 1, 1))
    series = detect_series(stack)
    tracks = track(series)
    with TemporaryDirectory() as folder:
        path = Path(folder) / "jets.segments"
        calls = {
            "detect, in a loop": lambda: [detect(frame) for frame in stack],
            "detect_series": lambda: detect_series(stack),
            "track": lambda: track(series),
            "track and its summary": lambda: track(series).summary,
            "save_series": lambda: save_series(tracks, path, overwrite=True),
            "load_series": lambda: load_series(path),
        }
        times = seconds(*calls.values(), rounds=1)
    counts = series.overview()[["segments", "points"]].sum()
    title = f"{frames} frames, {counts['segments']:,} segments, {counts['points']:,} points"
    return pd.DataFrame({"seconds": times}, pd.Index(calls, name=title))


if __name__ == "__main__":
    for title, make in {"F1 over tracks": accuracy, "Speed": speed}.items():
        print(f"## {title}\n\n{make().round(2).to_markdown()}\n", flush=True)
