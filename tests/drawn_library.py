"""Synthetic photos in three colours, which even a backbone with random weights tells apart."""

import numpy as np
from PIL import Image

from tests.plain_xmp import bag, packet

COLOURS = {"Fruit|Cherry": (210, 30, 30), "Fruit|Lime": (30, 210, 30), "Sea": (30, 30, 210)}


def draw(path, kind, *keywords):
    random = np.random.default_rng(list(path.name.encode()))
    pixels = np.clip(COLOURS[kind] + random.normal(0, 8, 3) + random.normal(0, 8, (56, 56, 3)), 0, 255)
    path.parent.mkdir(parents=True, exist_ok=True)
    xmp = {"xmp": packet(bag("lr:hierarchicalSubject", keywords)).encode()} if keywords else {}
    Image.fromarray(pixels.astype(np.uint8)).save(path, **xmp)
    return path


def draw_library(folder, keyworded=True):
    """Twelve of each kind, every other one keyworded New York; and one more of each, without keywords."""
    for number, kind in enumerate([*COLOURS] * 12):
        keywords = [kind, *["Places|New York"] * (number // 3 % 2)]
        draw(folder / f"{number:02}.jpg", kind, *(keywords if keyworded else ()))
    return [draw(folder / f"new-{number}.jpg", kind) for number, kind in enumerate(COLOURS)]
