"""What TensorBoard shows of a run."""

import html
import json
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import keras
import numpy as np
import tensorflow as tf

_HISTOGRAM_VALUES = 100_000  # a sample of a larger weight, as TensorBoard builds a values-by-buckets table


class Board:
    def __init__(self, folder: Path, writes: bool) -> None:
        self._folder, self._writes = folder, writes
        self._writer: Any = None

    def scalars(self, values: Mapping[str, float], step: int) -> None:
        with self._writing():
            for name, value in values.items():
                tf.summary.scalar(name, value, step)

    def histograms(self, prefix: str, model: keras.Model, step: int) -> None:
        with self._writing():
            for weight in model.trainable_weights:
                values = weight.numpy().ravel()
                if len(values) > _HISTOGRAM_VALUES:
                    values = np.random.default_rng(0).choice(values, _HISTOGRAM_VALUES)
                tf.summary.histogram(f"{prefix}/{weight.path}", values, step)

    def text(self, name: str, text: str, step: int) -> None:
        """Preformatted, since TensorBoard reads text as Markdown and tags must stay text."""
        with self._writing():
            tf.summary.text(name, f"<pre>{html.escape(text, quote=False)}</pre>", step)

    def settings(self, name: str, settings: Mapping[str, Any]) -> None:
        self.text(name, json.dumps(settings, indent=2, ensure_ascii=False), 0)

    def close(self) -> None:
        if self._writer is not None:
            self._writer.close()
            self._writer = None

    @contextmanager
    def _writing(self) -> Iterator[None]:
        try:
            if self._writer is None:
                make = tf.summary.create_file_writer
                self._writer = make(str(self._folder)) if self._writes else tf.summary.create_noop_writer()
            with self._writer.as_default():
                yield
            self._writer.flush()
        except tf.errors.OpError as error:
            raise OSError(None, error.message.splitlines()[0], str(self._folder)) from error
