"""Colours that a file states by the code points of ITU-T H.273 (`nclx`, `cICP`), as HDR photos do."""

import re
import struct

import numpy as np
from PIL import Image

CodePoints = tuple[int, int]  # the primaries, and the transfer function

_LINEAR, _PQ, _HLG = 8, 16, 18
_P3 = [[1.2249, -0.2249, 0], [-0.0421, 1.0421, 0], [-0.0196, -0.0786, 1.0983]]
_BT_2020 = [[1.6605, -0.5876, -0.0728], [-0.1246, 1.1329, -0.0083], [-0.0182, -0.1006, 1.1187]]
_TO_SRGB = {9: _BT_2020, 11: _P3, 12: _P3}
_WHITE_NITS = 203  # of paper, in ITU-R BT.2408
_KNEE = 0.75  # of white; brighter colours are pressed into what is left
HEADER_BYTES = 65_536


def stated_in(image: Image.Image, header: bytes) -> CodePoints | None:
    """Pillow passes on neither AVIF's nor PNG's, so those are read from the file's `header`."""
    if nclx := image.info.get("nclx_profile"):
        return nclx["color_primaries"], nclx["transfer_characteristics"]
    if image.format == "AVIF" and (found := re.search(b"colrnclx(....)", header, re.DOTALL)):
        return struct.unpack(">HH", found[1])
    if image.format == "PNG" and (found := re.search(b"\0\0\0\4cICP(..)", header, re.DOTALL)):
        return found[1][0], found[1][1]
    return None


def to_srgb(image: Image.Image, code_points: CodePoints) -> Image.Image:
    primaries, transfer = code_points
    if primaries not in _TO_SRGB and transfer not in (_LINEAR, _PQ, _HLG):
        return image
    light = _light(np.arange(256) / 255, transfer).astype(np.float32)[np.asarray(image)]
    if transfer == _HLG:  # from the scene's light to that of a display of 1,000 nits
        light *= (light @ np.array([0.2627, 0.678, 0.0593], np.float32))[..., None] ** 0.2 * (
            1000 / _WHITE_NITS
        )
    light = np.maximum(light @ np.array(_TO_SRGB.get(primaries, np.eye(3)), np.float32).T, 0)
    if transfer in (_PQ, _HLG):
        # All three channels by one factor, which keeps the hue.
        peak = np.maximum(light.max(axis=2, keepdims=True), _KNEE)
        light *= (_KNEE + (1 - _KNEE) * np.tanh((peak - _KNEE) / (1 - _KNEE))) / peak
    signal = np.where(light <= 0.0031308, 12.92 * light, 1.055 * light ** (1 / 2.4) - 0.055)
    return Image.fromarray((255 * signal.clip(0, 1)).round().astype(np.uint8))


def _light(signal: np.ndarray, transfer: int) -> np.ndarray:
    """The curves of BT.2100, and sRGB's for the rest, which viewers show alike."""
    if transfer == _PQ:
        power = signal ** (1 / 78.84375)
        nits = 10_000 * (np.maximum(power - 0.8359375, 0) / (18.8515625 - 18.6875 * power)) ** (16384 / 2610)
        return nits / _WHITE_NITS
    if transfer == _HLG:
        return np.where(
            signal <= 0.5, signal**2 / 3, (np.exp((signal - 0.55991073) / 0.17883277) + 0.28466892) / 12
        )
    if transfer == _LINEAR:
        return signal
    return np.where(signal <= 0.04045, signal / 12.92, ((signal + 0.055) / 1.055) ** 2.4)
