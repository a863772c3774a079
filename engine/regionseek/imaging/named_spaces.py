"""Colour spaces that a file names and does not describe: the code points of ITU-T H.273, and Adobe RGB."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache

import cv2
import numpy as np

Chromaticities = tuple[tuple[float, float], ...]  # x and y of red, green, blue and white
Curve = Callable[[np.ndarray], np.ndarray]  # from the signal, 0 to 1, to linear light

_D65 = (0.3127, 0.3290)
_SRGB = ((0.64, 0.33), (0.30, 0.60), (0.15, 0.06), _D65)
_SMPTE_C = ((0.630, 0.340), (0.310, 0.595), (0.155, 0.070), _D65)
_P3 = ((0.680, 0.320), (0.265, 0.690), (0.150, 0.060))
_PRIMARIES: dict[int, Chromaticities] = {
    5: ((0.64, 0.33), (0.29, 0.60), (0.15, 0.06), _D65),  # BT.601, 625 lines
    6: _SMPTE_C,
    7: _SMPTE_C,
    9: ((0.708, 0.292), (0.170, 0.797), (0.131, 0.046), _D65),  # BT.2020
    11: (*_P3, (0.314, 0.351)),  # DCI-P3
    12: (*_P3, _D65),  # Display P3
}
_BRADFORD = np.array([[0.8951, 0.2664, -0.1614], [-0.7502, 1.7135, 0.0367], [0.0389, -0.0685, 1.0296]])

_REFERENCE_WHITE_NITS = 203  # ITU-R BT.2408
_HLG_PEAK_NITS = 1000
_BT2020_LUMINANCE = np.array([0.2627, 0.6780, 0.0593], np.float32)
# HDR light is kept as it is up to this share of reference white, and brighter light is fitted into the rest.
_KNEE = 0.8


def _srgb(signal: np.ndarray) -> np.ndarray:
    return np.where(signal <= 0.04045, signal / 12.92, ((signal + 0.055) / 1.055) ** 2.4)


def _perceptual_quantizer(signal: np.ndarray) -> np.ndarray:
    """The PQ EOTF of ITU-R BT.2100, in units of reference white."""
    root = signal ** (32 / 2523)
    nits = 10_000 * (np.maximum(root - 107 / 128, 0) / (2413 / 128 - 2392 / 128 * root)) ** (16384 / 2610)
    return nits / _REFERENCE_WHITE_NITS


def _hybrid_log_gamma(signal: np.ndarray) -> np.ndarray:
    """The inverse HLG OETF of ITU-R BT.2100, which gives the light of the scene from 0 to 1."""
    return np.where(signal <= 0.5, signal**2 / 3, (np.exp((signal - 0.55991073) / 0.17883277) + 0.28466892) / 12)


# Viewers show the video curves (1, 6, 14 and 15) as sRGB.
_CURVES: dict[int, Curve] = {
    4: lambda signal: signal**2.2,
    5: lambda signal: signal**2.8,
    8: lambda signal: signal,
    16: _perceptual_quantizer,
    17: lambda signal: signal**2.6 * 52.37 / 48,  # digital cinema
    18: _hybrid_log_gamma,
}


@dataclass(frozen=True, slots=True)
class NamedSpace:
    primaries: Chromaticities
    curve: Curve

    @property
    def is_hdr(self) -> bool:
        return self.curve in (_perceptual_quantizer, _hybrid_log_gamma)

    def to_srgb(self, pixels: np.ndarray) -> np.ndarray:
        """uint8 HxWx3 in this space to the same in sRGB."""
        light = self.curve(np.arange(256) / 255).astype(np.float32)[pixels]
        if self.curve is _hybrid_log_gamma:
            system_gamma = (light @ _BT2020_LUMINANCE)[..., None] ** np.float32(0.2)
            light *= system_gamma * np.float32(_HLG_PEAK_NITS / _REFERENCE_WHITE_NITS)
        light = cv2.transform(light, _matrix_to_srgb(self.primaries))
        if self.is_hdr:
            light = _compress_highlights(light)
        return _srgb_levels()[np.rint(light.clip(0, 1) * 65535).astype(np.uint16)]


ADOBE_RGB = NamedSpace(((0.64, 0.33), (0.21, 0.71), (0.15, 0.06), _D65), lambda signal: signal ** (563 / 256))


def space_of_code_points(primaries: int, transfer: int) -> NamedSpace | None:
    """None for sRGB, which also stands in for whatever is unspecified or unknown."""
    space = NamedSpace(_PRIMARIES.get(primaries, _SRGB), _CURVES.get(transfer, _srgb))
    return None if space == NamedSpace(_SRGB, _srgb) else space


def hdr_space_of_profile(profile: bytes) -> NamedSpace | None:
    """The ICC profile of an HDR image gives its real space in a `cicp` tag, which LittleCMS does not apply."""
    table = profile[132 : 132 + 12 * int.from_bytes(profile[128:132])]
    entry = table.find(b"cicp")
    if entry % 12:
        return None
    start = int.from_bytes(table[entry + 4 : entry + 8])
    space = space_of_code_points(*profile[start + 8 : start + 10].ljust(2, b"\0"))
    return space if space and space.is_hdr else None


def _compress_highlights(light: np.ndarray) -> np.ndarray:
    """Reinhard's curve above the knee. All channels of a pixel are scaled alike, which keeps its hue."""
    brightest = np.maximum(light.max(axis=2, keepdims=True), np.float32(_KNEE))
    excess = (brightest - _KNEE) / (1 - _KNEE)
    return light * ((_KNEE + (1 - _KNEE) * excess / (1 + excess)) / brightest)


@cache
def _matrix_to_srgb(primaries: Chromaticities) -> np.ndarray:
    return np.linalg.solve(_matrix_to_cones(_SRGB), _matrix_to_cones(primaries)).astype(np.float32)


def _matrix_to_cones(primaries: Chromaticities) -> np.ndarray:
    """From linear RGB to Bradford's cone responses, scaled so that the space's own white gives 1, 1, 1."""
    cones = _BRADFORD @ np.array([(x, y, 1 - x - y) for x, y in primaries]).T
    colours, white = cones[:, :3], cones[:, 3]
    return colours * np.linalg.solve(colours, white) / white[:, None]


@cache
def _srgb_levels() -> np.ndarray:
    """The nearest sRGB level for each 16-bit amount of light."""
    between_levels = _srgb((np.arange(255) + 0.5) / 255)
    return np.searchsorted(between_levels, np.arange(65536) / 65535).astype(np.uint8)
