"""The counts of `color`, `texture` and `shape`. Codes are made in a vectorised loop, and counted in another."""

import numpy as np
from numba import float32, float64, int16, int32, int64, types, uint8, uint16, uint32

from regionseek.compiling import compiled
from regionseek.features.grid import BLOCKS
from regionseek.features.shape import CODES, DIRECTIONS, FIRST_LAYOUT_BIN, LAYOUT_DIRECTIONS, PAIR_STEP, STRENGTH_STEPS

_PLANE, _COUNTS = uint8[:, ::1], float32[:, ::1]
_RGB = types.Array(uint8, 3, "C", readonly=True)


@compiled(uint32[:, ::1](uint16[:, ::1], int64))
def _count_blocks(codes: np.ndarray, bins: int) -> np.ndarray:
    """(10, bins): the whole image and then each block."""
    height, width = codes.shape
    counts = np.zeros((1 + BLOCKS, bins), np.uint32)
    second, third = width // 3, width * 2 // 3
    for band in range(3):
        left_counts, middle_counts, right_counts = counts[1 + 3 * band], counts[2 + 3 * band], counts[3 + 3 * band]
        for y in range(height * band // 3, height * (band + 1) // 3):
            left, middle, right = codes[y, :second], codes[y, second:third], codes[y, third:]
            # Neighbours often share a bin and would wait for one another, so three blocks take turns.
            for x in range(second):
                left_counts[left[x]] += 1
                middle_counts[middle[x]] += 1
                right_counts[right[x]] += 1
            for code in middle[second:]:
                middle_counts[code] += 1
            for code in right[second:]:
                right_counts[code] += 1
    for block in range(1, 1 + BLOCKS):
        for code in range(bins):
            counts[0, code] += counts[block, code]
    return counts


@compiled(uint16[:, ::1](_RGB), error_model="numpy")
def colour_codes(pixels: np.ndarray) -> np.ndarray:
    """The top four bits each of hue, saturation and value, by OpenCV's arithmetic with 12 bits of fraction.

    The conversions keep the numbers narrow, so that the processor takes many pixels at once.
    """
    codes = np.empty(pixels.shape[:2], np.uint16)
    samples, flat = pixels.reshape(-1), codes.reshape(-1)
    for pixel in range(len(flat)):
        red, green, blue = samples[3 * pixel], samples[3 * pixel + 1], samples[3 * pixel + 2]
        value = max(red, green, blue)
        chroma = uint8(value - min(red, green, blue))
        if value == red:
            sixths = int16(int16(green) - int16(blue))
        elif value == green:
            sixths = int16(int16(blue) - int16(red) + 2 * int16(chroma))
        else:
            sixths = int16(int16(red) - int16(green) + 4 * int16(chroma))
        hue_step = int32(np.rint(float32((256 << 12) / 6) / float32(max(chroma, uint8(1)))))
        saturation_step = int32(np.rint(float32(255 << 12) / float32(max(value, uint8(1)))))
        hue = int32(int32(sixths) * hue_step + (1 << 11)) >> 16
        saturation = int32(int32(chroma) * saturation_step + (1 << 11)) >> 16
        flat[pixel] = (hue & 15) << 8 | saturation << 4 | value >> 4
    return codes


@compiled(types.UniTuple(_COUNTS, 2)(_RGB))
def colour_counts(pixels: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    fine = _count_blocks(colour_codes(pixels), 16**3).reshape(1 + BLOCKS, 16, 256)
    joint, channels = np.zeros((1 + BLOCKS, 256), np.float32), np.zeros((1 + BLOCKS, 48), np.float32)
    for block in range(1 + BLOCKS):
        all_hues = np.zeros(256, np.uint32)
        for hue in range(16):
            plane = fine[block, hue]  # 16 saturations x 16 values
            for code in range(256):
                all_hues[code] += plane[code]
            for cell in range(16):
                corner, count = cell // 4 * 64 + cell % 4 * 4, 0
                for offset in range(16):
                    count += plane[corner + offset // 4 * 16 + offset % 4]
                joint[block, 16 * hue + cell] = count
                channels[block, hue] += count
        for code in range(256):
            channels[block, 16 + code // 16] += all_hues[code]
            channels[block, 32 + code % 16] += all_hues[code]
    return joint, channels


@compiled(_COUNTS(_RGB))
def band_counts(pixels: np.ndarray) -> np.ndarray:
    codes = colour_codes(pixels)
    flat = codes.reshape(-1)
    for pixel in range(len(flat)):  # keep two bits each of saturation and value
        flat[pixel] = flat[pixel] >> 4 & 0xFC | flat[pixel] >> 2 & 0x03
    blocks = _count_blocks(codes, 256)
    counts = np.zeros((3, 256), np.float32)
    for block in range(BLOCKS):
        for code in range(256):
            counts[block // 3, code] += blocks[1 + block, code]
    return counts


@compiled(_COUNTS(_PLANE))
def pattern_counts(framed: np.ndarray) -> np.ndarray:
    """`framed` is the grey image with a border of one pixel."""
    height, width = framed.shape[0] - 2, framed.shape[1] - 2
    codes = np.empty((height, width), np.uint16)
    for y in range(height):
        above, row, below, out = framed[y], framed[y + 1], framed[y + 2], codes[y]
        for x in range(width):
            centre = row[x + 1]
            out[x] = (
                (row[x + 2] >= centre)
                | (above[x + 2] >= centre) << 1
                | (above[x + 1] >= centre) << 2
                | (above[x] >= centre) << 3
                | (row[x] >= centre) << 4
                | (below[x] >= centre) << 5
                | (below[x + 1] >= centre) << 6
                | (below[x + 2] >= centre) << 7
            )
    return _count_blocks(codes, 256).astype(np.float32)


@compiled(float32[:, :, ::1](_PLANE, _PLANE))
def edge_pairs(strength: np.ndarray, angle: np.ndarray) -> np.ndarray:
    height, width = strength.shape
    weak, medium, strong = STRENGTH_STEPS
    codes = np.empty((height, width), np.uint8)
    for y in range(height):
        for x in range(width):
            level = (strength[y, x] >= medium) + (strength[y, x] >= strong)
            code = 1 + level * DIRECTIONS + (angle[y, x] & (DIRECTIONS - 1))
            codes[y, x] = code if strength[y, x] >= weak else 0
    counts = np.empty((2, CODES, CODES), np.float32)
    for side, (down, across) in enumerate(((0, PAIR_STEP), (PAIR_STEP, 0))):
        pairs = np.empty((height - down, width - across), np.uint16)
        for y in range(height - down):
            later, earlier, out = codes[y + down, across:], codes[y], pairs[y]
            for x in range(width - across):
                out[x] = later[x] * CODES + earlier[x]
        whole = _count_blocks(pairs, CODES * CODES)[0]
        for pair in range(CODES * CODES):
            counts[side, pair // CODES, pair % CODES] = whole[pair]
    return counts


@compiled(float64[::1](float32[::1], float32[::1]))
def edge_layout(strength: np.ndarray, angle: np.ndarray) -> np.ndarray:
    # Two sums, as NumPy makes them, so that they are rounded alike.
    lower, upper = np.zeros(BLOCKS * LAYOUT_DIRECTIONS), np.zeros(BLOCKS * LAYOUT_DIRECTIONS)
    for pixel in range(len(angle)):
        position = angle[pixel] * float32(LAYOUT_DIRECTIONS / np.pi)
        below = int(position)
        above_share = strength[pixel] * (float64(position) - below)
        lower[FIRST_LAYOUT_BIN[pixel] + below % LAYOUT_DIRECTIONS] += strength[pixel] - above_share
        upper[FIRST_LAYOUT_BIN[pixel] + (below + 1) % LAYOUT_DIRECTIONS] += above_share
    return lower + upper
