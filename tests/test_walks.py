"""The code in the docs runs, and finds what was drawn."""

import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from astropy.table import Table
from numpy.testing import assert_allclose
from scipy.optimize import linear_sum_assignment
from scipy.spatial.distance import cdist

from napari_line_segments import examples, load_result
from napari_line_segments.io.imports import read_segments
from napari_line_segments.measure.orientation import alignment
from napari_line_segments.measure.solar import Limb, solar_figures
from napari_line_segments.plugin import samples as menu

DOCS = Path(__file__).resolve().parents[1] / "docs"


@pytest.fixture
def run(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def run_page(name):
        names, page = {}, (DOCS / name).read_text(encoding="utf-8")
        exec("\n".join(re.findall(r"```python\n(.*?)```", page, re.DOTALL)), names)
        return names

    return run_page


def nearest(found, drawn):
    """For each drawn segment, a found one of its own, by their middles."""
    return linear_sum_assignment(cdist(drawn.mean(axis=1), found.mean(axis=1)))[1]


def test_the_spicule_walk(run):
    frame, drawn = run("walk-spicules.md")["frame"], examples.limb()
    saved, table = load_result("limb.segments"), Table.read("spicules.ecsv")
    assert len(table) == len(drawn.segments) == 24
    table = table[nearest(saved.segments, drawn.segments)]
    truth = solar_figures(drawn.segments, Limb.from_header(examples.limb_header()))
    *misses, worst = np.sort(abs(table["inclination"] - truth["inclination"][0]))
    assert max(misses) < 1
    assert worst < 5  # half of one spicule is hidden behind another
    assert np.median(abs(table["height_km"] - truth["height_km"][0])) < 400
    assert np.median(table["fwhm"] / (0.16 * drawn.widths)) == pytest.approx(1, abs=0.15)
    assert 0 < (saved.notes != "").sum() == table["overlap"].sum()
    [(image, arguments, _)] = menu.limb()
    assert_allclose(image, frame.data)
    assert_allclose(arguments["scale"], frame.scale, rtol=1e-3)


def test_the_fibre_walk(run):
    run("walk-fibres.md")
    drawn, table = examples.fibres(), pd.read_csv("fibres.csv")
    assert len(table) == len(drawn.segments) == 42
    assert (load_result("fibres.segments").origins == "edited").sum() == 2
    table = table.iloc[nearest(read_segments("RoiSet.zip").segments, drawn.segments)]
    spans = 0.1 * np.diff(drawn.segments, axis=1)[:, 0]
    angles, lengths = np.degrees(np.arctan(-spans[:, 0] / spans[:, 1])), np.hypot(*spans.T)
    *misses, worst = np.sort(abs(table.angle - angles))
    assert max(misses) < 2
    assert worst < 6  # a piece that was split off keeps the direction of the pair
    assert np.median(abs(table.length - lengths - 0.1 * drawn.widths)) < 0.15  # with round tips
    whole = table.origin.to_numpy() == "detected"
    assert_allclose(table.fwhm[whole], 0.1 * drawn.widths[whole], rtol=0.2)
    assert alignment(table.angle).order == pytest.approx(alignment(angles).order, abs=0.01)


def test_the_foreground_page_keeps_to_its_band(run):
    examples.write_limb("loops.fits")
    names = run("foreground.md")
    assert names["mask"].any()
    assert np.array_equal(names["mask"].mask, ~names["band"])


@pytest.mark.parametrize(
    ("page", "count"), [("measuring.md", 3), ("export.md", 3), ("series.md", 5)]
)
def test_the_reference_pages_write_their_files(run, tmp_path, page, count):
    run(page)
    assert sum(path.stat().st_size > 1000 for path in tmp_path.iterdir()) == count
