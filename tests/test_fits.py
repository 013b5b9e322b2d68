"""FITS files as telescopes write them, and as downloads break them."""

import gzip

import npe2
import numpy as np
import pytest
from astropy.io import fits
from numpy.testing import assert_allclose, assert_array_equal

from napari_line_segments.io import fits as fits_module
from napari_line_segments.io.fits import read_fits
from napari_line_segments.plugin import detect_layer

CUBE = np.arange(3 * 40 * 50, dtype="i2").reshape(3, 40, 50)
SOLAR = {"CTYPE1": "Solar-x", "CTYPE2": "Solar-y", "CDELT1": 0.5, "CDELT2": 0.25}


@pytest.fixture
def write(tmp_path):
    def to_file(*hdus, name="image.fits"):
        lead = [] if isinstance(hdus[0], fits.PrimaryHDU) else [fits.PrimaryHDU()]
        fits.HDUList([*lead, *hdus]).writeto(tmp_path / name, output_verify="ignore")
        return tmp_path / name

    return to_file


@pytest.fixture
def open_in(model):
    manager = npe2.PluginManager.instance()
    if "napari-line-segments" not in manager:
        manager.register(npe2.PluginManifest.from_distribution("napari-line-segments"))
    return lambda path, **how: model.open(path, plugin="napari-line-segments", **how)


def hdu(data, kind=fits.PrimaryHDU, **cards):
    made = kind(data)
    made.header.update(cards)
    return made


@pytest.mark.parametrize("lazy", [False, True])
@pytest.mark.parametrize("name", ["cube.fits", "cube.fits.gz"])
@pytest.mark.parametrize("kind", [fits.PrimaryHDU, fits.ImageHDU, fits.CompImageHDU])
def test_values_are_physical_and_blanks_are_nan(write, kind, name, lazy):
    path = write(hdu(CUBE, kind, BSCALE=0.5, BZERO=10, BLANK=7), name=name)
    data = read_fits(path, lazy=lazy).data
    assert isinstance(data, np.ndarray) != lazy
    assert data.dtype == np.asarray(data).dtype == np.float32
    assert_array_equal(data, np.where(CUBE == 7, np.nan, 0.5 * CUBE + 10))


@pytest.mark.parametrize("dtype", ["u1", "i2", "u2", "i4", "f4", "f8"])
def test_each_type_comes_back_in_native_order(write, dtype):
    data = read_fits(write(hdu(CUBE[None, :1].astype(dtype)))).data
    assert data.dtype == np.dtype(dtype)
    assert_array_equal(data, CUBE[0].astype(dtype))


def test_fill_values_become_nan(write):
    image = np.array([[-200, -199, 5, 0]], "i2")
    assert_array_equal(read_fits(write(hdu(image)), missing=[0]).data, [[-200, -199, 5, np.nan]])
    iris = write(hdu(image, TELESCOP="IRIS"), name="iris.fits")
    assert_array_equal(read_fits(iris).data, [[np.nan, np.nan, 5, 0]])


def test_a_large_cube_is_read_a_plane_at_a_time(write, monkeypatch):
    monkeypatch.setattr(fits_module, "LAZY_PIXELS", CUBE.size - 1)
    monkeypatch.setattr(fits_module, "CHUNK_PIXELS", 30 * 50)
    data, keys, real = read_fits(write(hdu(CUBE))).data, [], fits.Section.__getitem__
    monkeypatch.setattr(fits.Section, "__getitem__", lambda s, k: keys.append(k) or real(s, k))
    assert_array_equal(data[1], CUBE[1])
    assert sorted(keys, key=str) == [(1, slice(0, 30)), (1, slice(30, 40))]


def test_an_extension_is_chosen_by_name_or_number(write):
    table = fits.BinTableHDU(np.zeros(2, [("x", float)]))
    path = write(table, fits.ImageHDU(CUBE[0], name="SCI"), fits.ImageHDU(CUBE[1], name="ERR"))
    for which, plane in [(None, 0), ("err", 1), (3, 1)]:
        assert_array_equal(read_fits(path, which).data, CUBE[plane])
    with pytest.raises(ValueError, match=r"no image in HDU 1.*2 \(SCI\), 3 \(ERR\)"):
        read_fits(path, 1)


SKY = {"CTYPE1": "RA---TAN", "CTYPE2": "DEC--TAN", "CRVAL2": 60.0}
TURNED = {"CD1_1": -0.6 / 3600, "CD1_2": 0.8 / 3600, "CD2_1": 0.8 / 3600, "CD2_2": 0.6 / 3600}
WAVE = {"CTYPE3": "WAVE", "CUNIT3": "nm", "CDELT3": 0.01, "CRVAL3": 656.0}


@pytest.mark.parametrize(
    ("cards", "scale", "units"),
    [
        ({}, (1, 1, 1), "pixel pixel pixel"),
        ({"CDELT1": 3, "CDELT2": 3}, (1, 1, 1), "pixel pixel pixel"),
        (SKY, (1, 1, 1), "pixel pixel pixel"),
        (SOLAR, (1, 0.25, 0.5), "pixel arcsec arcsec"),
        (SOLAR | {"CDELT1": -0.5, "CROTA2": 30} | WAVE, (0.01, 0.25, 0.5), "nm arcsec arcsec"),
        (SKY | TURNED | {"CD3_3": 5, "CUNIT3": "s"}, (5, 1, 1), "s arcsec arcsec"),
        (SOLAR | {"CUNIT1": "ARCSEC", "CUNIT2": "ARCSEC"}, (1, 0.25, 0.5), "pixel arcsec arcsec"),
        ({"CDELT1": 2, "CDELT2": 3, "CUNIT1": "um", "CUNIT2": "um"}, (1, 3, 2), "pixel um um"),
    ],
)
def test_scale_and_units_come_from_the_header(write, cards, scale, units):
    image = read_fits(write(hdu(CUBE, **cards)))
    assert_allclose(image.scale, scale, rtol=1e-6)
    assert image.units == tuple(units.split())


def test_an_old_solar_header_gives_a_solar_wcs(write):
    wcs = read_fits(write(hdu(CUBE[0], **SOLAR, CRPIX1=1, CRPIX2=1))).wcs
    assert wcs.world_axis_physical_types[0] == "custom:pos.helioprojective.lon"
    assert_allclose(np.multiply(wcs.pixel_to_world_values(10, 4), 3600), (5, 1), rtol=1e-6)


def test_tabulated_coordinates_give_their_step(write):
    table = np.array([([[10.0], [20.0], [30.0]],)], [("TIMES", float, (3, 1))])
    cards = {"CTYPE3": "TIME-TAB", "CUNIT3": "s", "PS3_0": "WCS-TAB", "PS3_1": "TIMES"}
    image = read_fits(write(hdu(CUBE, **SOLAR, **cards), fits.BinTableHDU(table, name="WCS-TAB")))
    assert (image.scale, image.units) == ((10, 0.25, 0.5), ("s", "arcsec", "arcsec"))


@pytest.mark.parametrize(
    ("unit", "scale"), [("Angstrom", 2), ("km/s", 2), ("solRad", 1), ("cm-1", 2)]
)
def test_napari_opens_a_cube_in_any_unit(write, open_in, unit, scale):
    [layer] = open_in(write(hdu(CUBE, **SOLAR, CDELT3=2, CUNIT3=unit)))
    assert_allclose(layer.scale, (scale, 0.25, 0.5))


def test_unreadable_coordinates_leave_pixels_and_a_notice(write):
    image = read_fits(write(hdu(CUBE[0], **SOLAR, CUNIT1="furlong")))
    assert (image.wcs, image.units) == (None, ("pixel", "pixel"))
    assert "lengths are in pixels" in image.notices[0]


@pytest.mark.filterwarnings("ignore::astropy.utils.exceptions.AstropyWarning")
@pytest.mark.parametrize("lazy", [False, True])
@pytest.mark.parametrize(
    ("kind", "damage", "cause"),
    [
        (fits.PrimaryHDU, lambda b: b"", "is empty"),
        (fits.PrimaryHDU, lambda b: b"<html>Not found</html>" * 200, "not a FITS file"),
        (fits.PrimaryHDU, lambda b: b[:1000], "header that is damaged or cut short"),
        (fits.PrimaryHDU, lambda b: b[:9000], "cut short"),
        (fits.PrimaryHDU, lambda b: gzip.compress(b)[:3000], "cut short"),
        (fits.PrimaryHDU, lambda b: b.replace(b"NAXIS2", b"NAXISX"), "damaged header.*NAXIS2"),
        (fits.PrimaryHDU, lambda b: b.replace(b"    16 /", b"    17 /"), "damaged header"),
        (fits.ImageHDU, lambda b: b[:4000], "cut short"),
        (fits.CompImageHDU, lambda b: b[:6000], "cut short"),
        (fits.CompImageHDU, lambda b: b[:6720].ljust(len(b), b"\xff"), "is damaged"),
    ],
)
def test_a_broken_file_is_named_with_its_fault(write, kind, damage, cause, lazy):
    path = write(hdu(CUBE, kind))
    path.write_bytes(damage(path.read_bytes()))
    with pytest.raises(ValueError, match=f"image.fits .*{cause}"):
        read_fits(path, lazy=lazy)


def test_a_file_without_an_image_says_what_it_holds(write, tmp_path):
    with pytest.raises(ValueError, match="tables, but no image"):
        read_fits(write(fits.BinTableHDU(np.zeros(2, [("x", float)]))))
    with pytest.raises(ValueError, match="two or more axes"):
        read_fits(write(hdu(np.arange(5)), name="spectrum.fits"))
    with pytest.raises(FileNotFoundError):
        read_fits(tmp_path / "absent.fits")


def test_napari_opens_every_image_and_measures_in_arcseconds(write, open_in, model, line):
    framed = np.pad(line[5:-5, 5:-5].astype(">f4"), 5, constant_values=np.nan)
    path = write(hdu(framed, **SOLAR), fits.ImageHDU(CUBE[0, :, :3], name="ERR"))
    errors, layer = open_in(path)
    assert (errors.name, errors.visible, layer.visible) == ("image.fits ERR", False, True)
    assert layer.metadata["fits_header"]["CTYPE1"] == "Solar-x"
    assert f"{layer.units[0]:~}" == "arcsec"
    assert detect_layer(model, layer)[0].features.length.tolist() == pytest.approx([20.5], abs=0.1)


def test_napari_stacks_files_of_one_scale(write, open_in):
    paths = [write(hdu(CUBE[k], **SOLAR), name=f"{k}.fts") for k in range(3)]
    [layer] = open_in(paths, stack=True)
    assert_array_equal(layer.data, CUBE)
    assert_allclose(layer.scale, (1, 0.25, 0.5))
    with pytest.raises(ValueError, match="cannot be stacked"):
        open_in([*paths, write(hdu(CUBE[0]), name="bare.fts")], stack=True)
