"""Print the tables of docs/benchmarks.md."""

from . import clicks, detection, uncertainty
from .more_scenes import MORE
from .scenes import DEVELOPMENT
from .unseen_scenes import UNSEEN

TABLES = {
    "Scenes used in development": lambda: detection.accuracy(DEVELOPMENT + MORE),
    "Scenes not used in development": lambda: detection.accuracy(UNSEEN),
    "Random drawings": detection.random_drawings,
    "Volumes": detection.volumes,
    "False alarms": detection.false_alarms,
    "Size": detection.scaling,
    "Hard inputs": detection.hard_inputs,
    "Coverage": uncertainty.coverage,
    "Calibration": uncertainty.calibration,
    "From click to layers": clicks.click_to_layers,
}

if __name__ == "__main__":
    for title, make in TABLES.items():
        print(f"## {title}\n\n{make().round(2).to_markdown()}\n", flush=True)
