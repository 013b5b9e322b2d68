"""A saved result gives back everything."""

import json
import zipfile
from dataclasses import fields, replace
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_equal

from napari_line_segments import (
    METHODS,
    Detection,
    Plsc,
    Spcls,
    detect,
    edit,
    load_result,
    load_series,
    save_result,
)
from napari_line_segments.io.settings import Search, load_settings
from napari_line_segments.measure.solar import Limb

DATA = Path(__file__).parent / "data"
FIXTURE = DATA / "version1.segments"
LIMB = Limb((126, 12), 100, 0.1)


def assert_same(a, b):
    for name in (field.name for field in fields(Detection)):
        x, y = getattr(a, name), getattr(b, name)
        assert_equal(*((x.toarray(), y.toarray()) if name == "memberships" else (x, y)), name)
    assert a.table().equals(b.table())


@pytest.fixture
def path(tmp_path):
    return tmp_path / "a.segments"


@pytest.mark.parametrize("method", METHODS)
def test_every_method_comes_back_before_and_after_edits(cross, path, method):
    result = detect(cross, METHODS[method](record_iterations=True, min_length=3), spacing=(2, 0.5))
    result = replace(result, notices=("Mind this.",), metadata={"seed": 0})
    assert result.history
    assert_same(load_result(save_result(result, path)), result)

    result = edit.add_line(edit.delete(result, 0), [(60, 1), (60, 11)])
    result = edit.annotate(result, 1, class_="é", note='=A1,"\n\0')
    result = edit.filter_segments(result, length=(10, None))
    assert not result.shown.all()
    assert_same(load_result(save_result(result, path, overwrite=True)), result)


@pytest.mark.parametrize("shape", [(8, 8), (6, 6, 6)])
def test_an_empty_result_comes_back(path, shape):
    result = detect(np.zeros(shape, bool))
    assert_same(load_result(save_result(result, path)), result)


def test_a_file_of_version_1_opens_and_can_be_edited():
    result = load_result(FIXTURE)
    table = result.table(result.metadata["layer"]["to_world"])
    assert table.id.tolist() == [0, 2, 3]
    assert table.origin.tolist() == ["detected", "drawn", "drawn"]
    assert table.note.tolist() == ["=first", "", ""]
    assert_allclose(table.length, [84.5, 20, 5], atol=0.1)
    assert (result.shown.tolist(), result.filters) == ([True, True, False], {"length": (10, None)})
    assert (result.options.min_length, result.metadata["layer"]["unit"]) == (3, "µm")
    assert_equal(np.bincount(result.labels + 1), [21, 41])
    assert edit.add_line(edit.refit(result), [(1, 1), (1, 9)]).ids.tolist() == [0, 2, 3, 4]


def test_a_released_series_opens_whole():
    series = load_series(DATA / "series.segments")
    assert (series.shape, series.time_axis, series.unit) == ((4, 30, 24), 2, "µm")
    assert (series.times.tolist(), series.metadata) == ([0, 2, 5, 9], {"observer": "SST"})
    assert series.overview().points.tolist() == [52, 61, 0, 79]
    assert_allclose(series.table().length, [6, 4, 7.5, 4, 10.5, 4], atol=0.01)
    assert (series[3].options, series[3].metadata["seed"]) == (Plsc(min_length=3), 5)


def test_released_tracks_open_whole():
    tracks = load_series(DATA / "tracks.segments")
    assert tracks.detections.track.tolist() == [0, 1, 0, 1, 2, 1]
    assert (tracks.max_missed, tracks.next_track, tracks.limb) == (1, 3, LIMB)
    assert_equal(tracks.to_world, np.diag([2, 2, 1]))
    assert tracks.summary.loc[0, ["class", "note"]].tolist() == ["type II", "=é"]
    assert tracks.summary.tip_speed[0] == pytest.approx(108.79, abs=0.01)


def test_released_settings_open_whole_and_later_ones_are_refused(path):
    search = Search(
        foreground="dark", threshold=4, scales=(1, 2), spacing=(0.1, 0.2), unit="µm", time_axis=2,
        cadence=5, limb=LIMB, min_height=1, max_height=9, seed=3,
    )  # fmt: skip
    assert load_settings(DATA / "settings.json") == (Spcls(min_length=2.5), search)
    path.write_text((DATA / "settings.json").read_text().replace('"version": 1', '"version": 2'))
    with pytest.raises(ValueError, match="version is 2"):
        load_settings(path)


def test_a_file_is_replaced_only_on_request_and_only_by_a_whole_one(line, path):
    result = detect(line)
    saved = save_result(result, path).read_bytes()
    with pytest.raises(FileExistsError):
        save_result(result, path)
    with pytest.raises(ValueError, match="pickle"):
        save_result(replace(result, extras={"x": np.array([{}])}), path, overwrite=True)
    with pytest.raises(TypeError, match="JSON"):
        save_result(replace(result, metadata={"x": {1}}), path, overwrite=True)
    assert (path.read_bytes(), list(path.parent.iterdir())) == (saved, [path])


def test_the_examples_in_the_docs_run(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("result.segments").write_bytes(FIXTURE.read_bytes())
    names = {}
    for page in ("editing.md", "format.md"):
        text = (Path(__file__).parents[1] / "docs" / page).read_text(encoding="utf-8")
        exec(text.split("```python")[1].split("```")[0], names)
    assert load_result("spicules.segments").notes[0] == "checked"
    assert (names["header"]["version"], names["segments"].shape) == (1, (3, 2, 2))


def rewritten(path, header=(), **arrays):
    with zipfile.ZipFile(FIXTURE) as old, zipfile.ZipFile(path, "w") as new:
        new.writestr("header.json", json.dumps(json.loads(old.read("header.json")) | dict(header)))
        for name in old.namelist()[1:]:
            if (key := Path(name).stem) not in arrays:
                new.writestr(name, old.read(name))
            elif arrays[key] is not None:
                with new.open(name, "w") as member:
                    np.save(member, arrays[key])


@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        (lambda path: path.write_bytes(FIXTURE.read_bytes()[:900]), "cut short"),
        (lambda path: path.write_text("id,row0"), "another kind of file"),
        (lambda path: rewritten(path, {"version": 3}), "version is 3.*upgrade"),
        (lambda path: rewritten(path, {"method": "new"}), "no method 'new'"),
        (lambda path: rewritten(path, widths=None), "missing.*widths"),
        (lambda path: rewritten(path, widths=np.ones(7)), "widths has 7 entries"),
        (lambda path: rewritten(path, widths=np.array([{}])), "pickle"),
        (lambda path: rewritten(path, labels=np.full(62, 9)), "labels do not fit"),
    ],
)
def test_a_bad_file_is_named_with_its_fault(path, spoil, cause):
    spoil(path)
    with pytest.raises(ValueError, match=f"a.segments cannot be opened.*{cause}"):
        load_result(path)


def test_an_edit_gives_the_same_memberships_after_reopening(cross, tmp_path):
    result = detect(cross)
    reopened = load_result(save_result(result, tmp_path / "a.segments"))
    moved = [edit.move(x, 0, [(12, 12), (40, 40)]).memberships for x in (result, reopened)]
    assert np.array_equal(reopened.model.strength, result.model.strength)
    assert np.allclose(moved[0].toarray(), moved[1].toarray(), atol=1e-9)
