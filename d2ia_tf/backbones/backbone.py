"""A frozen pretrained network that turns a stream of photos into features."""

import itertools
import os
from collections import deque
from collections.abc import Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from pathlib import Path

import numpy as np
import tensorflow as tf
from PIL import Image

from d2ia_tf.backbones import resnet
from d2ia_tf.backbones.pretrained import DEFAULT_BACKBONE, DEFAULT_SIZE, Pretrained, load_pretrained
from d2ia_tf.errors import InputError, reading
from d2ia_tf.files import PathLike
from d2ia_tf.photos.decoding import open_photo

__all__ = ["BATCH", "DEFAULT_BACKBONE", "DEFAULT_SIZE", "Backbone"]

BATCH = 8
_LOOK_AHEAD = 3 * BATCH
_SMALLEST_SIZE, _LARGEST_SIZE = 32, 1024


class Backbone:
    """Each photo is squeezed whole into `size` x `size` pixels, since a crop would lose tags at its edges."""

    def __init__(self, name: str, pretrained: Pretrained, size: int) -> None:
        if not resnet.ARCHITECTURE.fullmatch(pretrained.architecture):
            raise InputError(
                f"{name}: is a {pretrained.architecture}, and only timm's plain ResNets can be the backbone, "
                f"such as {DEFAULT_BACKBONE}"
            )
        self.name = name
        self.size = size
        self.checksum = pretrained.checksum
        with reading(name, f"the weights of a {pretrained.architecture}"):
            self._network = _trace(pretrained, size)
        self.width = int(self._network.structured_outputs.shape[-1])

    @classmethod
    def load(cls, name_or_folder: PathLike = DEFAULT_BACKBONE, size: int | None = None) -> "Backbone":
        size = DEFAULT_SIZE if size is None else size
        if not _SMALLEST_SIZE <= size <= _LARGEST_SIZE:
            raise InputError(f"the image size must be from {_SMALLEST_SIZE} to {_LARGEST_SIZE}, not {size}")
        name = os.fspath(name_or_folder)
        # A saved model must find the folder again from any working directory.
        name = str(Path(name).resolve()) if Path(name).is_dir() else name
        return cls(name, load_pretrained(name), size)

    def features(self, photos: Iterable[Path]) -> Iterator[tuple[Path, np.ndarray | InputError]]:
        """Yields each photo in order, with its float32 [width] features or the reason it cannot be read."""
        decoded = self._decode_ahead(photos)
        while batch := list(itertools.islice(decoded, BATCH)):
            readable = [pixels for _, pixels in batch if isinstance(pixels, np.ndarray)]
            rows = iter(self.run(np.stack(readable)) if readable else ())
            for photo, pixels in batch:
                yield photo, pixels if isinstance(pixels, InputError) else next(rows)

    def run(self, pixels: np.ndarray) -> np.ndarray:
        """The bare network: uint8 [at most BATCH, size, size, 3] to float32 [images, width]."""
        # One shape means one choice of kernels, so a photo's features do not depend on its batch.
        padded = np.zeros((BATCH, self.size, self.size, 3), np.uint8)
        padded[: len(pixels)] = pixels
        return self._network(tf.constant(padded)).numpy()[: len(pixels)]

    def _decode(self, photo: Path) -> np.ndarray | InputError:
        try:
            image = open_photo(photo, self.size)
        except InputError as error:
            # A fresh error, because the first one's traceback keeps the half-decoded photo in memory.
            return InputError(str(error))
        return np.asarray(image.resize((self.size, self.size), Image.Resampling.BICUBIC))

    def _decode_ahead(self, photos: Iterable[Path]) -> Iterator[tuple[Path, np.ndarray | InputError]]:
        pool = ThreadPoolExecutor(min(BATCH, os.cpu_count() or 1), thread_name_prefix="decode")
        started = ((photo, pool.submit(self._decode, photo)) for photo in photos)
        try:
            waiting: deque[tuple[Path, Future]] = deque(itertools.islice(started, _LOOK_AHEAD))
            while waiting:
                photo, pixels = waiting.popleft()
                waiting.extend(itertools.islice(started, 1))
                yield photo, pixels.result()
        finally:
            pool.shutdown(wait=False, cancel_futures=True)


def _trace(pretrained: Pretrained, size: int) -> tf.types.experimental.ConcreteFunction:
    def network(pixels: tf.Tensor) -> tf.Tensor:
        normalised = (tf.cast(pixels, tf.float32) - 255 * pretrained.mean) / (255 * pretrained.std)
        return resnet.pooled_features(pretrained.weights, normalised)

    batch = tf.TensorSpec([BATCH, size, size, 3], tf.uint8)
    return tf.function(network, autograph=False).get_concrete_function(batch)
