"""The four inner loops, each beside its peer."""

import statistics
import time
from collections.abc import Callable
from typing import Any, NamedTuple

import keras
import numpy as np
import tensorflow as tf
from dppy.finite_dpps import FiniteDPP

from d2ia_tf.data.dataset import Dataset
from d2ia_tf.dpp.compiling import use_xla
from d2ia_tf.dpp.likelihood import Likelihood
from d2ia_tf.dpp.sampler import sample_subsets
from d2ia_tf.research.methods.d2ia.discriminator import Discriminator
from d2ia_tf.research.methods.d2ia.gan import Gan
from d2ia_tf.research.methods.d2ia.generator import Generator
from d2ia_tf.semantics.metrics import semantic_scores
from tests.plain_scores import PlainScores

_ROUNDS, _SECONDS_PER_TURN = 7, 0.3
_PEER_IMAGES = 32  # the peers that take an image at a time get only these


class Work(NamedTuple):
    call: Callable[[], Any]
    images: int


def run(dataset: Dataset) -> None:
    print("Device:", (tf.config.list_logical_devices("GPU") or tf.config.list_logical_devices())[0].name)
    print(f"{'Work':<17}{'µs/image':>10}{'peer':>10}{'peer/ours':>11}{'ours/peer':>11}{'first call':>12}")
    for name, contest in _CONTESTS.items():
        ours, peer = contest(dataset)
        started = time.perf_counter()
        ours.call()
        first = time.perf_counter() - started
        peer.call()
        # In turns, so that a busy moment slows both.
        rounds = [(_microseconds(ours), _microseconds(peer)) for _ in range(_ROUNDS)]
        fast, slow = map(statistics.median, zip(*rounds, strict=True))
        print(f"{name:<17}{fast:>10.2f}{slow:>10.1f}{slow / fast:>11.1f}{fast / slow:>11.3f}{first:>10.1f} s")


def _microseconds(work: Work) -> float:
    started, calls = time.perf_counter(), 0
    while (elapsed := time.perf_counter() - started) < _SECONDS_PER_TURN:
        work.call()
        calls += 1
    return 1e6 * elapsed / calls / work.images


def _logits(dataset: Dataset, images: int) -> np.ndarray:
    return np.random.default_rng(0).normal(-3, 2, (images, len(dataset.vocabulary))).astype(np.float32)


def _graph(function: Callable[..., Any]) -> Any:
    return tf.function(function, jit_compile=use_xla(), autograph=False)


def _sampling(dataset: Dataset) -> tuple[Work, Work]:
    logits, similarity, kernels = _logits(dataset, 2048), dataset.vocabulary.similarity(), []
    for row in logits[:_PEER_IMAGES]:
        best = np.argsort(-row)[:8]
        root = np.exp(row[best].astype(float) / 2)
        kernels.append(np.outer(root, root) * similarity[np.ix_(best, best)])

    def dppy() -> None:
        state = np.random.RandomState(0)
        for kernel in kernels:
            process = FiniteDPP("likelihood", L=kernel)  # keeps its eigenvectors between the draws
            for _ in range(10):
                process.sample_exact_k_dpp(5, random_state=state)

    return Work(lambda: sample_subsets(dataset.vocabulary, logits, 5, 8, 10), 2048), Work(dppy, _PEER_IMAGES)


def _dia_gradient(dataset: Dataset) -> tuple[Work, Work]:
    logits, labels = _logits(dataset, 1024), dataset.labels[:1024].toarray().astype(np.float32)
    likelihood, similarity = Likelihood(dataset.vocabulary, True), dataset.vocabulary.similarity()

    @_graph
    def gradient(logits: tf.Tensor, labels: tf.Tensor) -> tf.Tensor:
        return tf.gradients(likelihood.varying_loss(logits, labels), logits)[0]

    def by_eigenvectors() -> list[np.ndarray]:
        roots = np.exp(logits[:_PEER_IMAGES].astype(float) / 2)
        spectra = (np.linalg.eigh(np.outer(root, root) * similarity) for root in roots)
        return [vectors**2 @ (values / (1 + values)) for values, vectors in spectra] - labels[:_PEER_IMAGES]

    inputs = tf.constant(logits), tf.constant(labels)
    return Work(lambda: gradient(*inputs).numpy(), 1024), Work(by_eigenvectors, _PEER_IMAGES)


def _scoring(dataset: Dataset) -> tuple[Work, Work]:
    truth = dataset.labels[:20_000].toarray()
    noisy = _logits(dataset, len(truth)) + 3 * truth
    predicted = noisy >= np.sort(noisy)[:, [-5]]
    pairs = [
        [set(np.flatnonzero(row).tolist()) for row in pair] for pair in zip(predicted, truth, strict=True)
    ]
    rule = PlainScores(dataset.vocabulary)
    return (
        Work(lambda: semantic_scores(dataset.vocabulary, predicted, truth), len(truth)),
        Work(lambda: [rule.scores(*pair) for pair in pairs], len(truth)),
    )


def _gan_step(dataset: Dataset) -> tuple[Work, Work]:
    tags, features, labels = len(dataset.vocabulary), dataset.features[:256], dataset.labels[:256]
    gan = Gan(Generator(tags), Discriminator(dataset.vocabulary), k=5)
    # From all the images, since a real run pads every batch to their longest subset.
    examples = gan.examples(dataset.features, dataset.labels)
    batch = {name: tf.constant(values[:256]) for name, values in examples.items()}
    gan.compile(keras.optimizers.SGD(1e-4), keras.optimizers.SGD(5e-5))
    dense = keras.Sequential([keras.Input(features.shape[1:]), keras.layers.Dense(tags)])
    dense.compile(keras.optimizers.SGD(1e-4), keras.losses.BinaryCrossentropy(from_logits=True))
    plain = tf.constant(features), tf.constant(labels.toarray(), tf.float32)
    gan_step, dense_step = _graph(gan.train_step), _graph(dense.train_step)
    return Work(lambda: float(gan_step(batch)["f1"]), 256), Work(
        lambda: float(dense_step(plain)["loss"]), 256
    )


_CONTESTS = {
    "sampling": _sampling,
    "DIA gradient": _dia_gradient,
    "semantic scores": _scoring,
    "GAN step": _gan_step,
}
