"""Transparent images lie on white, as their flattened copies do, unless that would leave nothing to see.

Each function takes HxWxC samples whose last channel is alpha: unsigned integers, or floats from 0 to 1.
"""

import numpy as np

# On black, a white logo would have the very colours of its black twin on white.
_GREY = 0.4
_NEARLY_WHITE = 0.92
_SOLID = 0.9  # of the highest alpha: a watermark is faint all over
_MOST_VISIBLE_SHARE = 0.005
_MOST_INK = 0.15
_LEAST_CLEAR_SHARE = 0.05


def is_white_artwork(samples: np.ndarray, premultiplied: bool) -> bool:
    """Whether the picture lies in the outline of something white, such as a logo for dark pages."""
    full = _full_scale(samples)
    alpha = samples[..., -1] / np.float32(full)
    if alpha.max() <= 0 or np.mean(alpha < alpha.max() / 2) < _LEAST_CLEAR_SHARE:
        return False
    lightness = on_white(samples, premultiplied).min(axis=2) / np.float32(full)
    # Smoothed edges often keep a trace of black, so colour is judged where the artwork is solid.
    visible = lightness[alpha >= _SOLID * alpha.max()] < 1 - (1 - _NEARLY_WHITE) * alpha.max()
    return bool(visible.mean() <= _MOST_VISIBLE_SHARE and (1 - lightness).sum() <= _MOST_INK * alpha.sum())


def on_white(samples: np.ndarray, premultiplied: bool) -> np.ndarray:
    colour, alpha, full = samples[..., :-1], samples[..., -1:], _full_scale(samples)
    if alpha.min() >= full:
        return colour
    if premultiplied:
        return np.minimum(colour, alpha) + (full - alpha)
    return full - _times_alpha(full - colour, alpha)


def on_grey(samples: np.ndarray, premultiplied: bool) -> np.ndarray:
    colour, alpha, full = samples[..., :-1], samples[..., -1:], _full_scale(samples)
    artwork = np.minimum(colour, alpha) if premultiplied else _times_alpha(colour, alpha)
    return artwork + ((full - alpha) * _GREY).astype(samples.dtype)


def _times_alpha(values: np.ndarray, alpha: np.ndarray) -> np.ndarray:
    if values.dtype.kind == "f":
        return values * alpha.clip(0, 1)
    full = _full_scale(values)
    product = np.multiply(values, alpha, dtype=f"u{2 * values.itemsize}")
    return ((product + full // 2) // full).astype(values.dtype)


def _full_scale(samples: np.ndarray) -> int:
    return 1 if samples.dtype.kind == "f" else int(np.iinfo(samples.dtype).max)
