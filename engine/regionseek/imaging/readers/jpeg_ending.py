"""JPEG data that ends early. A file that lacks its end marker or a sliver of its picture is still a photo."""

import re
from collections.abc import Callable
from dataclasses import dataclass

import cv2
import numpy as np

from ..failures import cut_off

END_MARKER = b"\xff\xd9"
_MOST_LOST_SHARE = 0.03
# A plain strip, such as sky or a border, takes few bytes and holds little of the picture.
_MOST_LOST_PLAIN_SHARE = 0.08
_PLAIN = 0.5  # of the detail in the whole picture
_UNWRITTEN = bytes(256)
_PADDED_PIXELS = ([128], [128, 128, 128], [127, 127, 127])  # grey; RGB and YCCK; CMYK
# Data that continues any scan, whichever restart marker it may be waiting for.
_FILLER = b"".join(b"\x5a" * 64 + bytes([0xFF, restart]) for restart in range(0xD0, 0xD8))

# In compressed data 0xFF is followed by zero or by the number of a restart marker.
_MARKER = re.compile(rb"\xff[^\0\xd0-\xd7\xff]")
_START_OF_SCAN = 0xDA
_FRAMES = frozenset(range(0xC0, 0xD0)) - {0xC4, 0xC8, 0xCC}
_PROGRESSIVE_FRAMES, _ARITHMETIC_FRAMES = (0xC2, 0xCA), (0xC9, 0xCA)
_BETWEEN_SCANS = frozenset({0xC4, 0xCC, _START_OF_SCAN, 0xDB, 0xDD, 0xFE, *range(0xE0, 0xF0)})


@dataclass(slots=True)
class _Layout:
    frame_marker: int = 0
    scans: int = 0
    end: int = 0  # of the last scan's data
    has_end_marker: bool = False
    has_every_scan: bool = False


def decode_to_the_end(data: bytes, decode: Callable[[bytes], np.ndarray]) -> np.ndarray:
    """Decode a file to HxWxC samples, mending a small loss at its end and refusing a large one."""
    if data.endswith(_UNWRITTEN):  # Zeros left by a failed copy would decode as a pattern.
        data = data.rstrip(b"\0")
    try:
        samples = decode(data)
    except ValueError as error:
        layout = _read_layout(data)
        if layout.has_end_marker:
            raise
        if not layout.has_every_scan:
            raise cut_off("JPEG") from error
        samples = decode(data[: layout.end] + END_MARKER)
    else:
        # libjpeg pads with mid-grey when a marker comes before the picture is complete.
        if samples[-1, -1, :3].tolist() not in _PADDED_PIXELS:
            return samples
        layout = _read_layout(data)
    if layout.frame_marker in _PROGRESSIVE_FRAMES:
        return samples  # its last scan only sharpens the picture

    # More data changes an incomplete picture, while a complete one, which may be just as grey, ignores it.
    with_filler = decode(data[: layout.end].rstrip(b"\xff") + _FILLER + END_MARKER)
    if np.array_equal(with_filler, samples):
        return samples
    goes_on_with_noise = layout.frame_marker in _ARITHMETIC_FRAMES
    lost = (samples != with_filler).any(axis=2) if goes_on_with_noise else _padded(samples)
    if layout.scans > 1 or not _is_sliver(lost, samples):
        raise cut_off("JPEG")
    # A grey strip would count as a feature of the picture, so the last sound pixels are drawn out over it.
    # Upsampled colour blurs the strip's rim, which is covered too.
    lost = cv2.dilate(lost.astype(np.uint8), np.ones((5, 5), np.uint8)).astype(bool)
    for row in 1 + np.flatnonzero(lost[1:].any(axis=1)):
        samples[row, lost[row]] = samples[row - 1, lost[row]]
    return samples


def _is_sliver(lost: np.ndarray, samples: np.ndarray) -> bool:
    if lost.mean() <= _MOST_LOST_SHARE:
        return True
    if lost.mean() > _MOST_LOST_PLAIN_SHARE:
        return False
    # What is lost is judged by the last rows that are whole.
    sound = samples[: max(1, lost.any(axis=1).argmax()), :, 0]
    detail = np.abs(np.diff(sound.astype(np.int16), prepend=sound[:, :1])).mean(axis=1)
    return bool(detail[-1 - len(detail) // 100 :].mean() < _PLAIN * detail.mean())


def _padded(pixels: np.ndarray) -> np.ndarray:
    """The grey that reaches up from the bottom edge."""
    grey = (pixels == pixels[-1, -1]).all(axis=2)
    return np.logical_and.accumulate(grey[::-1])[::-1]


def _read_layout(data: bytes) -> _Layout:
    """Follow the markers for as long as they make sense; what comes after that is a trailer."""
    layout = _Layout(end=len(data))
    unfinished: set[tuple[int, int]] = set()  # component and coefficient
    position = 2
    while match := _MARKER.search(data, position):
        marker, start = data[match.end() - 1], match.end() + 2
        position = match.end() + int.from_bytes(data[match.end() : start])
        if layout.scans:
            layout.end = match.start()
        if position > len(data) or (layout.scans and (marker not in _BETWEEN_SCANS or not unfinished)):
            layout.has_end_marker = match[0] == END_MARKER
            break
        layout.end, segment = len(data), data[start:position]
        if marker in _FRAMES:
            layout.frame_marker = marker
            unfinished = {(component, number) for component in segment[6::3] for number in range(64)}
        elif marker == _START_OF_SCAN:
            layout.scans += 1
            first, last, bits = segment[-3:] if layout.frame_marker in _PROGRESSIVE_FRAMES else (0, 63, 0)
            if bits & 0x0F == 0:  # the scan reaches the lowest bit
                unfinished -= {(component, n) for component in segment[1:-3:2] for n in range(first, last + 1)}
    layout.has_every_scan = layout.scans > 0 and not unfinished
    return layout
