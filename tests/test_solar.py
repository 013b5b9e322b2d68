import numpy as np
import pytest
from astropy.io.fits import Header
from numpy.testing import assert_allclose

from napari_line_segments.measure.solar import NORTH_UP, Limb, solar_figures

SPICULE = np.array([[(10, 32), (47.6, 45.7)]])


def header(centre=(-1000, 32), turn=0, **changes):
    """Of 0.95 arcsec pixels and a disc of radius 1010, with the axes turned by some degrees."""
    cos, sin = np.cos(np.radians(turn)), np.sin(np.radians(turn))
    cards = {"CTYPE1": "HPLN-TAN", "CTYPE2": "HPLT-TAN", "CUNIT1": "arcsec", "CUNIT2": "arcsec"}
    cards |= {"CRPIX1": centre[1] + 1, "CRPIX2": centre[0] + 1, "CDELT1": 0.95, "CDELT2": 0.95}
    cards |= {"PC1_1": cos, "PC1_2": -sin, "PC2_1": sin, "PC2_2": cos, "RSUN_OBS": 959.5}
    return Header({k: v for k, v in (cards | changes).items() if v is not None})


def figures(segments, limb):
    return {name: values[0] for name, (values, _) in solar_figures(segments, limb).items()}


@pytest.mark.parametrize("segments", [SPICULE, SPICULE[:, ::-1]])
def test_a_spicule_on_the_limb(segments):
    found = figures(segments, Limb((-1000, 32), 1010, arcsec_per_pixel=0.1, km_per_arcsec=725))
    assert (found["foot_row"], found["foot_col"], found["position_angle"]) == (10, 32, 0)
    assert found["inclination"] == pytest.approx(20, abs=0.05)
    assert found["length_arcsec"] == pytest.approx(4, abs=0.005)
    assert found["length_km"] == pytest.approx(2900, abs=3)
    assert found["height_arcsec"] == pytest.approx(3.769, abs=0.001)
    assert (found["foot_x_arcsec"], found["foot_y_arcsec"]) == pytest.approx((0, 101))


@pytest.mark.parametrize("turn", [30, 90, 200])
@pytest.mark.parametrize("spelling", ["PC", "CROTA"])
def test_turning_image_and_header_together_changes_nothing(turn, spelling):
    cos, sin = np.cos(np.radians(turn)), np.sin(np.radians(turn))
    rotation = np.array([[cos, sin], [-sin, cos]])
    turned = header(np.array([-1000, 32]) @ rotation, turn)
    if spelling == "CROTA":
        del turned["PC*"]
        turned["CROTA2"] = turn
    found = figures(SPICULE @ rotation, Limb.from_header(turned))
    for name, value in figures(SPICULE, Limb.from_header(header())).items():
        if not name.endswith(("row", "col")):
            assert found[name] == pytest.approx(value, abs=1e-4), name


def test_mirroring_the_scene_flips_the_sign_but_mirroring_the_header_too_does_not():
    mirrored = SPICULE * (1, -1) + (0, 64)
    for cards, sign in ((header(), -1), (header(CDELT1=-0.95), 1)):
        found = figures(mirrored, Limb.from_header(cards))
        assert found["inclination"] == pytest.approx(20 * sign, abs=0.05)


def test_position_angles_run_from_north_through_east():
    left, top = np.array([[(0, -10), (0, -20)]]), np.array([[(-10, 0), (-20, 0)]])
    assert figures(left, Limb((0, 0), 10))["position_angle"] == 90
    assert figures(top, Limb((0, 0), 10))["position_angle"] == 180
    assert figures(top, Limb((0, 0), 10, axes=NORTH_UP))["position_angle"] == 0


@pytest.mark.parametrize(
    "changes",
    [
        {},
        {"CTYPE1": "Solar-x", "CTYPE2": "SOLAR_Y", "CUNIT1": None, "CUNIT2": None},
        {"CUNIT1": "deg", "CUNIT2": "deg", "CDELT1": 0.95 / 3600, "CDELT2": 0.95 / 3600},
        {"CRPIX2": 1, "CRVAL2": 950},
        {"CTYPE3": "WAVE", "CUNIT3": "nm", "CDELT3": 0.1},
        {"RSUN_OBS": None, "DSUN_OBS": 1.49556e11},
        {"RSUN_OBS": None, "DATE_OBS": "2007-04-03T12:00:00"},
    ],
)
def test_headers_as_instruments_write_them(changes):
    limb = Limb.from_header(header(**changes))
    assert_allclose(limb.centre, (-1000, 32), atol=0.02)
    assert_allclose(limb.heights([(10, 32), (30, 32)]), (0, 20), atol=0.3)
    assert limb.km_per_arcsec == pytest.approx(725, abs=0.5)


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"CTYPE1": "RA---TAN"}, "no solar axes"),
        ({"CTYPE1": "HPLN-TAB"}, "tabulated"),
        ({"CDELT2": None}, "CDELT2"),
        ({"RSUN_OBS": None}, "RSUN_OBS"),
        ({"RSUN_OBS": None, "DATE-OBS": "May"}, "'May'"),
    ],
)
def test_a_header_without_a_limb_says_why(changes, cause):
    with pytest.raises(ValueError, match=cause):
        Limb.from_header(header(**changes))


def test_a_limb_through_points_on_a_short_arc():
    turns = np.linspace(-0.2, 0.2, 9)
    points = (-1000, 32) + 1010 * np.column_stack([np.cos(turns), np.sin(turns)])
    assert_allclose(Limb.from_points(points[::4]).centre, (-1000, 32), atol=1e-3)
    clicked = points + np.random.default_rng(0).normal(0, 0.5, points.shape)
    assert_allclose(Limb.from_points(clicked).heights(points), 0, atol=0.7)
    with pytest.raises(ValueError, match="straight line"):
        Limb.from_points([(0, 0), (1, 1), (2, 2)])
    with pytest.raises(ValueError, match="three or more"):
        Limb.from_points(points[:2])
