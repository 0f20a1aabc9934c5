"""What each part of d2ia-plus is worth, and each part that it lacks, by cross-validation on training rows.

python scripts/ablation.py corel5k.h5 [ROW...]
"""

import itertools
import sys
from typing import Any

import keras
import numpy as np
import tensorflow as tf
from scipy import sparse, special
from scipy.optimize import minimize

from d2ia_tf import Dataset, LsepLoss, sample_subsets
from d2ia_tf.dpp.choosing import heaviest
from d2ia_tf.dpp.sampler import tags_at
from d2ia_tf.experiments.builtin.d2ia_plus import PlusRecipe
from d2ia_tf.experiments.evaluation import measure
from d2ia_tf.models import subset_search
from d2ia_tf.models.draw_scores import DrawScores
from d2ia_tf.models.expected_f1 import ExpectedF1
from d2ia_tf.models.gan import gan_targets
from d2ia_tf.models.path_scorer import PathScorer, PathTargets, _losses

FOLDS, BATCH, RECIPE = 5, 128, PlusRecipe()
data = Dataset.load(sys.argv[1])
vocabulary = data.vocabulary
TAGS = len(vocabulary)
rows = np.intersect1d(data.rows("train"), np.flatnonzero(np.diff(data.labels.indptr)))
folds = np.array_split(np.random.default_rng(0).permutation(rows), FOLDS)
order = np.concatenate(folds)
targets = PathTargets(vocabulary, data.labels, rows)
everything = np.arange(len(data))
tables = {"features": data.read(everything), "raw": data.raw_labels.toarray(), **targets(everything)}  # type: ignore[union-attr]
tables = {name: tf.constant(table, tf.float32) for name, table in tables.items()}
tables |= {name: tf.constant(table) for name, table in gan_targets(vocabulary, data.labels, 10, 0).items()}


def train(
    fold: int,
    hidden: bool = True,
    standardise: bool = True,
    scale: float = 1,
    adam: bool = True,
    stop_early: bool = True,
    average: bool = True,
    dropout: bool = True,
    decay: float = RECIPE.weight_decay,
    lsep_epochs: int = 0,
    reward: str = "",
) -> list[np.ndarray]:
    """The held-out fold's chances that tags apply, expected scores and expected numbers of paths."""
    keras.utils.set_random_seed(fold)
    generator = np.random.default_rng(fold)
    known = generator.permutation(np.setdiff1d(rows, folds[fold]))
    watched, fitted = np.split(known, [len(known) // 10])
    scorer = PathScorer(TAGS, targets.graded.tolist(), RECIPE.hidden_units if hidden else data.feature_count)
    if not hidden:
        scorer.hidden = keras.layers.Identity()
    if not standardise:
        scorer.scaling = keras.layers.Rescaling(scale)
    scorer.build((None, data.feature_count))
    if standardise:
        scorer.scaling.set_moments(*data.moments(known))
    scorer.top_scores.assign(targets.top_scores)
    scorer.head.bias.assign(targets.base_rates(known))
    weights = scorer.trainable_weights
    averages = [tf.Variable(weight.numpy()) for weight in weights]
    optimizer = (
        keras.optimizers.Adam(RECIPE.learning_rate, weight_decay=decay)
        if adam
        else keras.optimizers.SGD(0.0007, 0.9)
    )
    optimizer.build(weights)

    def batch_of(batch: Any) -> dict[str, tf.Tensor]:
        return {name: tf.gather(table, batch) for name, table in tables.items()}

    def noisy_outputs(features: tf.Tensor) -> Any:
        first = tf.nn.dropout(tf.ones_like(features), RECIPE.input_dropout * dropout)
        second = tf.ones([BATCH, scorer.hidden_units])
        return scorer.outputs_of(features, first, tf.nn.dropout(second, RECIPE.dropout * dropout * hidden))

    @tf.function
    def step(batch: Any, lsep: bool, policy: Any = None) -> None:
        batch = batch_of(batch)
        with tf.GradientTape() as tape:
            outputs = noisy_outputs(batch["features"])
            losses = (
                5 * LsepLoss().per_image(batch["raw"] > 0, outputs[0]) if lsep else _losses(outputs, batch)
            )
            loss = tf.reduce_mean(losses + (policy(outputs, batch) if policy else 0))
        optimizer.apply(tape.gradient(loss, weights, unconnected_gradients="zero"), weights)
        steps = tf.cast(optimizer.iterations, tf.float32)
        share = tf.maximum(1 / RECIPE.averaged_steps, 4 / (3 + steps)) if average else 1.0
        for mean, weight in zip(averages, weights, strict=True):
            mean.assign_add(share * (weight - mean))

    def epoch(lsep: bool = False, policy: Any = None) -> None:
        for batch in generator.permutation(fitted)[: len(fitted) // BATCH * BATCH].reshape(-1, BATCH):
            step(tf.constant(batch), lsep, policy)

    def predict(batch: np.ndarray) -> list[np.ndarray]:
        features = tf.gather(tables["features"], batch)
        with keras.StatelessScope(list(zip(weights, averages, strict=True))):
            return [
                np.asarray(each) for each in (tf.sigmoid(scorer(features)), *scorer.expectations(features))
            ]

    for _ in range(lsep_epochs):
        epoch(lsep=True)
    truth = scorer.scores_of(batch_of(watched)["labels"], batch_of(watched)["shares"]).numpy()
    policy = Policy(scorer, reward) if reward else None
    errors, results = [], []
    while len(errors) < 40:
        # The reward joins in once the scorer is of some use.
        epoch(policy=policy if len(errors) >= 3 else None)
        errors.append(np.square(predict(watched)[1] - truth).sum())
        results.append(predict(folds[fold]))
        if stop_early and len(errors) - np.argmin(errors) > RECIPE.patience:
            break
    return results[np.argmin(errors) if stop_early else -1]


class Policy:
    """A policy gradient with a leave-one-out baseline, on the exact log-probability of each draw.

    The sampler is the DPP over 8 candidates, conditioned on a distinct subset of 1 to 3 tags.
    """

    def __init__(self, scorer: PathScorer, reward: str) -> None:
        self.scorer, self.reward, self.f1 = scorer, reward, DrawScores(vocabulary)
        sets = [each for size in (1, 2, 3) for each in itertools.combinations(range(8), size)]
        self.places = tf.constant([each + (-1,) * (3 - len(each)) for each in sets])
        self.image = keras.layers.Dense(64)
        self.image.build((None, data.feature_count))
        self.tags = keras.Variable(keras.random.normal((TAGS + 1, 65), stddev=0.01))
        self.weights = [*self.image.weights, self.tags]
        self.optimizer = keras.optimizers.Adam(0.002)
        self.optimizer.build(self.weights)

    def judge(self, features: tf.Tensor, subsets: tf.Tensor) -> tf.Tensor:
        """A discriminator's logits, in which the image and the tags interact."""
        image = tf.pad(self.image(self.scorer.scaling(features)), [[0, 0], [0, 1]], constant_values=1)
        terms = tf.gather(tf.matmul(image, self.tags, transpose_b=True), subsets + 1, batch_dims=1)
        present = tf.cast(subsets >= 0, tf.float32)
        return tf.reduce_sum(terms * present, 2) / tf.maximum(tf.reduce_sum(present, 2), 1)

    def __call__(self, outputs: Any, batch: dict[str, tf.Tensor]) -> tf.Tensor:
        best, tags = tf.math.top_k(self.scorer.scores_of(outputs[0], outputs[1], tf.sigmoid), 8)
        subsets = tags_at(tf.repeat(self.places[None], BATCH, 0), tags)
        pairs = (subsets[..., None] + 1) * (TAGS + 1) + subsets[..., None, :] + 1
        similarity = tf.gather(np.pad(vocabulary.similarity(np.float32), (1, 0)).ravel(), pairs)
        volumes = tf.linalg.det(tf.linalg.set_diag(similarity, tf.ones_like(similarity[..., 0])))
        clashes = np.pad(vocabulary.conflicts.toarray() & ~np.eye(TAGS, dtype=bool), (1, 0)).ravel()
        members = tf.reduce_sum(tf.one_hot(self.places, 8), 1)
        logits = tf.matmul(tf.math.log(20 * best), members, transpose_b=True) + tf.math.log(volumes + 1e-6)
        log_law = tf.nn.log_softmax(tf.where(tf.reduce_any(tf.gather(clashes, pairs), (2, 3)), -1e9, logits))
        drawn = tf.random.categorical(log_law, 10, tf.int32)
        if self.reward == "f1":
            rewards = self.f1.f1(tf.gather(self.places, drawn), tags, batch["true_routes"])
        else:
            true = tf.cast(batch["true_subsets"], tf.int32)
            with tf.GradientTape() as tape:
                fake = self.judge(batch["features"], tf.gather(subsets, drawn, batch_dims=1))
                real = tf.boolean_mask(self.judge(batch["features"], true), true[:, :, 0] >= 0)
                loss = tf.reduce_mean(tf.nn.softplus(-real)) + tf.reduce_mean(tf.nn.softplus(fake))
            self.optimizer.apply(
                list(map(tf.convert_to_tensor, tape.gradient(loss, self.weights))), self.weights
            )
            rewards = tf.sigmoid(fake)
        advantages = tf.stop_gradient(rewards - tf.reduce_mean(rewards, 1, keepdims=True)) * 10 / 9
        return -20 * tf.reduce_mean(advantages * tf.gather(log_law, drawn, batch_dims=1), 1)


class Given:
    def __init__(self, scores: np.ndarray, paths: np.ndarray) -> None:
        self.expectations = lambda _: (tf.constant(scores, tf.float32), tf.constant(paths))


def search(scores: np.ndarray, paths: np.ndarray, k: int, diversity: float = RECIPE.diversity) -> np.ndarray:
    return ExpectedF1(vocabulary, diversity).select(Given(scores, paths), None, None, k, 5, None).numpy()


def report(name: str, select: Any) -> None:
    cells = []
    for k in (3, 5):
        subsets = select(k)
        single, ensemble = (measure(data, order, each) for each in (subsets[:, :1], subsets))
        each = np.mean([measure(data, order, subsets[:, [index]])["f1"] for index in range(5)])
        means = (ensemble[name].mean() for name in ("f1", "diversity", "mean_paths"))
        cells.append("{:.2f} | {:.2f} {:.2f} {:.2f}".format(single["f1"].mean(), *means))
        cells[-1] += f" each {each:.1f} size {(subsets >= 0).sum(2).mean():.2f}"
    print(f"{name:<28}", " || ".join(cells), flush=True)


def cross_validated(**options: Any) -> list[np.ndarray]:
    return [np.concatenate(parts) for parts in zip(*(train(f, **options) for f in range(FOLDS)), strict=True)]


def selectors(applies: np.ndarray, scores: np.ndarray, paths: np.ndarray) -> None:
    alone, weights = np.append(vocabulary.routes.count_alone, 0), tf.constant(vocabulary.weights, tf.float32)

    def by_weight(log_quality: np.ndarray) -> Any:
        return lambda k: heaviest(sample_subsets(vocabulary, log_quality, k), weights, 5).numpy()

    def by_expected_f1(k: int, trimmed: bool) -> np.ndarray:
        draws = sample_subsets(vocabulary, np.log(scores + 1e-30), k)
        worth = np.take_along_axis(np.pad(scores, [(0, 0), (0, 1)])[:, None], draws % (TAGS + 1), 2)
        draws, worth = np.take_along_axis(draws, np.argsort(-worth), 2), -np.sort(-worth)
        f1 = worth.cumsum(2) / (alone[draws].cumsum(2) + paths[:, None, None])
        if trimmed:
            draws = np.where(np.arange(k) <= f1.argmax(2)[..., None], draws, -1)
        best = np.argsort(-(f1.max(2) if trimmed else f1[..., -1]))[:, :5]
        return np.take_along_axis(draws, best[..., None], 1)

    report("d2ia-plus", lambda k: search(scores, paths, k))
    report("chance, not path score", lambda k: search(applies * targets.top_scores, paths, k))
    report("heaviest draws, sigmoid q", by_weight(np.log(applies + 1e-30)))
    report("heaviest draws, exp q", by_weight(special.logit(applies.clip(1e-30, 1 - 1e-7))))
    report("draws by expected F1", lambda k: by_expected_f1(k, False))
    report("the same, at most k", lambda k: by_expected_f1(k, True))
    report("plain top-k", lambda k: np.repeat(np.argsort(-applies)[:, None, :k], 5, 1))
    for diversity in (0, 0.2, 0.3, 0.4, 0.5, 0.6, 0.8, 1):
        report(f"diversity {diversity}", lambda k, diversity=diversity: search(scores, paths, k, diversity))
    kept, subset_search.UNION_WEIGHT = subset_search.UNION_WEIGHT, 0
    report("five best, chosen apart", lambda k: search(scores, paths, k, 0))
    subset_search.UNION_WEIGHT = kept

    image, *_ = places = np.nonzero((subsets := search(scores, paths, 3)) >= 0)
    shown = sparse.csr_array((np.ones(len(image)), (image, subsets[places])), applies.shape).toarray() > 0
    logits, truth = special.logit(applies[shown].clip(1e-7, 1 - 1e-7)), data.labels[order].toarray()[shown]
    slope, shift = minimize(
        lambda w: np.logaddexp(0, (1 - 2 * truth) * (w[0] * logits + w[1])).mean(), [1, 0]
    ).x
    for name, chances in (("as trained", logits), ("Platt-scaled", slope * logits + shift)):
        chances = special.expit(chances)
        gaps = np.bincount((chances * 10).astype(int), chances - truth)
        print(f"calibration error, {name}: {np.abs(gaps).sum() / len(truth):.3f} ({slope:.2f}, {shift:.2f})")


VARIANTS: dict[str, dict[str, Any]] = {
    "no-hidden-layer": {"hidden": False},
    "no-dropout": {"dropout": False},
    "no-weight-decay": {"decay": 0.0},
    "no-average": {"average": False},
    "no-early-stopping": {"stop_early": False},
    "sgd": {"adam": False},
    "not-standardised": {"standardise": False},
    "not-standardised-x100": {"standardise": False, "scale": 100},
    "lsep-start": {"lsep_epochs": 3},
    "policy-gradient": {"reward": "f1"},
    "adversarial": {"reward": "discriminator"},
}
if __name__ == "__main__":
    for row in sys.argv[2:] or ["selectors", *VARIANTS]:
        found = cross_validated(**VARIANTS.get(row, {}))
        if row == "selectors":
            selectors(*found)
        else:
            report(row, lambda k, found=found: search(*found[1:], k))
