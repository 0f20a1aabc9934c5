"""timm's plain ResNets as frozen TensorFlow operations, with batch norm folded into the convolutions."""

import itertools
from collections.abc import Iterator, Mapping
from pathlib import Path

import numpy as np
import tensorflow as tf
from safetensors.numpy import load_file

Weights = Mapping[str, np.ndarray]

_BATCH_NORM_EPSILON = 1e-5


def embed(weights_file: Path, mean: np.ndarray, std: np.ndarray, width: int, pixels: tf.Tensor) -> tf.Tensor:
    """From uint8 [images, size, size, 3] to [images, 1, width]."""
    normalised = (tf.cast(pixels, tf.float32) - 255 * mean) / (255 * std)
    return tf.ensure_shape(pooled_features(load_file(weights_file), normalised), [None, width])[:, None]


def pooled_features(weights: Weights, pixels: tf.Tensor) -> tf.Tensor:
    """Normalised pixels [images, height, width, 3] to the mean of the last stage, [images, channels]."""
    maps = tf.nn.relu(_convolve(weights, "conv1", "bn1", pixels, stride=2))
    # Zeros can stand in for PyTorch's padding of minus infinity, as nothing is negative after the ReLU.
    maps = tf.nn.max_pool2d(_pad(maps, 1), ksize=3, strides=2, padding="VALID")
    for block, stride in _blocks(weights):
        maps = _residual_block(weights, block, maps, stride)
    return tf.reduce_mean(maps, axis=[1, 2])


def _blocks(weights: Weights) -> Iterator[tuple[str, int]]:
    for stage in (1, 2, 3, 4):
        for index in itertools.count():
            block = f"layer{stage}.{index}"
            if index > 0 and f"{block}.conv1.weight" not in weights:
                break
            yield block, 2 if stage > 1 and index == 0 else 1


def _residual_block(weights: Weights, block: str, maps: tf.Tensor, stride: int) -> tf.Tensor:
    shortcut = maps
    if f"{block}.downsample.0.weight" in weights:
        shortcut = _convolve(weights, f"{block}.downsample.0", f"{block}.downsample.1", maps, stride)
    strides = (1, stride, 1) if f"{block}.conv3.weight" in weights else (stride, 1)
    for number, step in enumerate(strides, start=1):
        maps = _convolve(weights, f"{block}.conv{number}", f"{block}.bn{number}", maps, step)
        maps = tf.nn.relu(maps + shortcut if number == len(strides) else maps)
    return maps


def _convolve(weights: Weights, convolution: str, norm: str, maps: tf.Tensor, stride: int) -> tf.Tensor:
    variance = weights[f"{norm}.running_var"].astype(np.float64)
    scale = weights[f"{norm}.weight"] / np.sqrt(variance + _BATCH_NORM_EPSILON)
    kernel = weights[f"{convolution}.weight"].transpose(2, 3, 1, 0) * scale
    bias = weights[f"{norm}.bias"] - weights[f"{norm}.running_mean"] * scale
    # With a stride, TensorFlow's SAME pads one side more than the other; PyTorch pads both alike.
    if stride > 1:
        maps = _pad(maps, kernel.shape[0] // 2)
    # Made outside the graph, since TensorFlow's optimiser copies a graph's constants many times over.
    with tf.init_scope():
        filters = tf.constant(kernel.astype(np.float32))
    maps = tf.nn.conv2d(maps, filters, stride, "VALID" if stride > 1 else "SAME")
    return tf.nn.bias_add(maps, bias.astype(np.float32))


def _pad(maps: tf.Tensor, margin: int) -> tf.Tensor:
    return tf.pad(maps, [[0, 0], [margin, margin], [margin, margin], [0, 0]]) if margin else maps
