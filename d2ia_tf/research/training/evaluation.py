"""The papers' protocol: the single subset, and the ensemble of the best five."""

from collections.abc import Iterable, Iterator
from importlib import metadata
from typing import Any

import numpy as np
from scipy import sparse

from d2ia_tf import __version__
from d2ia_tf.data.dataset import SPLITS, Dataset
from d2ia_tf.errors import InputError
from d2ia_tf.models.tagger import Tagger
from d2ia_tf.research.training.devices import Devices
from d2ia_tf.research.training.folder import FORMAT
from d2ia_tf.research.training.inputs import inputs_for
from d2ia_tf.runtime.records import Request
from d2ia_tf.semantics import metrics
from d2ia_tf.semantics.label_metrics import label_scores, per_tag_scores

ENSEMBLE = 5
PAPER_SIZES: tuple[int, ...] = (3, 5)
_BATCH = 256
PerImage = dict[str, np.ndarray]


def evaluate(
    tagger: Tagger,
    dataset: Dataset,
    k: int | Iterable[int] | None = None,
    *,
    split: str = "test",
    seed: int = 0,
    diversity: float | None = None,
    per_image: bool = False,
) -> dict[str, Any]:
    """Scores a tagger, by default with 3 and 5 tags. Returns what `d2ia evaluate --format=json` prints.

    `per_image` adds a list of that name, with each image's subsets, truth and scores at each size.
    """
    _check_tags(tagger, dataset)
    described, dataset = describe(dataset, split, [seed]), inputs_for(tagger.feature_source, dataset)
    check_fit(tagger, dataset)
    rows, method = split_rows(dataset, split), tagger.about.get("method", "tagger")
    scores, per_tag = [], []
    images: list[dict[str, Any]] = []
    for size in subset_sizes(dataset, k):
        subsets = predict(tagger, dataset, rows, size, seed=seed, diversity=diversity)
        measured = measure_both(dataset, rows, subsets)
        for kind, values in measured.items():
            scores.append({"method": method, "subset": kind, "k": size, **means(values)})
        per_tag += _per_tag(dataset, rows, subsets[:, 0], size)
        images += _per_image(tagger, dataset, rows, subsets, measured) if per_image else []
    decided = [{"method": method, **row} for row in decision_scores(tagger, dataset, rows)]
    described["device"] = Devices().description
    results = described | {"scores": scores, "label_scores": decided, "per_tag": per_tag}
    return results | {"per_image": images} if per_image else results


def _check_tags(tagger: Tagger, dataset: Dataset) -> None:
    ours, theirs = tagger.vocabulary.tags, dataset.vocabulary.tags
    if ours != theirs:
        odd = sorted(set(ours) ^ set(theirs))
        detail = f"only one has {odd[0]!r}" if odd else "in another order"
        raise InputError(
            f"the model's {len(ours)} tags are not the {len(theirs)} of {dataset.name} ({detail})"
        )


def check_fit(tagger: Tagger, dataset: Dataset) -> None:
    _check_tags(tagger, dataset)
    tagger.spec.check_width(dataset.feature_count, f"the features of {dataset.name} have")
    source = dataset.feature_source
    if source and tagger.feature_source and not source.matches(tagger.feature_source):
        raise InputError(
            f"the features of {dataset.name} come from another backbone or projection than the model's"
        )


def split_rows(dataset: Dataset, split: str) -> np.ndarray:
    if split not in SPLITS:
        raise InputError(f"split must be one of {', '.join(SPLITS)}; got {split!r}")
    if not len(rows := dataset.rows(split)):
        raise InputError(f"{dataset.name}: has no {split} images")
    return rows


def subset_sizes(dataset: Dataset, k: int | Iterable[int] | None) -> list[int]:
    if k is None:
        return sorted({min(size, len(dataset.vocabulary)) for size in PAPER_SIZES})
    return list(dict.fromkeys(k)) if isinstance(k, Iterable) else [k]


def predict(
    tagger: Tagger,
    dataset: Dataset,
    rows: np.ndarray,
    k: int,
    count: int = ENSEMBLE,
    seed: int = 0,
    diversity: float | None = None,
) -> np.ndarray:
    """Tag indices [images, count, k], best subset first, padded with -1."""
    request = Request(k, count, seed, diversity)
    tagger.check(request)
    # The papers take the heaviest draws as they come, so a sampler's may repeat.
    output = "ranked" if tagger.draws_at_random(request) else "subsets"
    answers = (tagger.answer(dataset.read(batch), None, request, keys=batch) for batch in in_batches(rows))
    return np.concatenate([answer[output][:, :count] for answer in answers])


def named_subsets(
    tagger: Tagger, dataset: Dataset, rows: np.ndarray, k: int, count: int, seed: int
) -> list[list[list[str]]]:
    """As `predict`, by the tagger's own names, with each subset's best tag first."""
    names, found = tagger.vocabulary.tags, predict(tagger, dataset, rows, k, count, seed)
    scores = (row for batch in in_batches(rows) for row in tagger(dataset.read(batch)).numpy())
    return [
        [
            [names[tag] for tag in sorted(tags[tags >= 0], key=its.item, reverse=True)]
            for tags in subsets
            if tags.max() >= 0
        ]
        for subsets, its in zip(found, scores, strict=True)
    ]


def measure(dataset: Dataset, rows: np.ndarray, subsets: np.ndarray) -> PerImage:
    """Each image's figures for the union of its `subsets` [images, subsets, k]; scores are in percent."""
    vocabulary, truth = dataset.vocabulary, dataset.labels[rows]
    union = metrics.union_of(subsets, len(vocabulary))
    scores = metrics.semantic_scores(vocabulary, union, truth)
    members = metrics.union_of(subsets.reshape(-1, subsets.shape[2]), len(vocabulary))
    values = {name: 100 * value for name, value in vars(scores).items()} | {
        "conflict_rate": metrics.has_conflict(vocabulary, members).reshape(subsets.shape[:2]).mean(axis=1),
        "mean_size": np.diff(union.indptr),
        "mean_paths": vocabulary.path_table.count(union),
    }
    if subsets.shape[1] > 1:
        specific = metrics.without_ancestors(vocabulary, union)
        values["f1_without_ancestors"] = 100 * metrics.semantic_scores(vocabulary, specific, truth).f1
        values["diversity"] = metrics.jaccard_diversity(subsets)
    if dataset.people is not None:
        crowd = dataset.crowd
        name, score = ("coverage", crowd.coverage) if subsets.shape[1] > 1 else ("agreement", crowd.agreement)
        values[name] = 100 * score(rows, vocabulary.decode(union))
    return values


def mean_f1(dataset: Dataset, rows: np.ndarray, subsets: np.ndarray) -> np.ndarray:
    """Each image's F1 in percent, as the mean over its `subsets` [images, subsets, k] taken one by one."""
    vocabulary, truth = dataset.vocabulary, dataset.labels[rows]
    each = (metrics.union_of(subset, len(vocabulary)) for subset in subsets.swapaxes(0, 1))
    return 100 * np.mean([metrics.semantic_scores(vocabulary, tags, truth).f1 for tags in each], axis=0)


def measure_both(dataset: Dataset, rows: np.ndarray, subsets: np.ndarray) -> dict[str, PerImage]:
    single = {"single": measure(dataset, rows, subsets[:, :1])}
    return single if subsets.shape[1] == 1 else single | {"ensemble": measure(dataset, rows, subsets)}


def means(values: PerImage) -> dict[str, float]:
    return {name: float(np.mean(value)) for name, value in values.items()}


def decision_scores(tagger: Tagger, dataset: Dataset, rows: np.ndarray) -> list[dict[str, Any]]:
    """The poster's metrics for each of a ranker's decision rules."""
    truth = dataset.given_labels[rows]

    def decided(name: str) -> sparse.csr_array:
        answers = (
            tagger.answer(dataset.read(batch), None, Request(decision=name)) for batch in in_batches(rows)
        )
        parts = [metrics.union_of(answer["subsets"], len(tagger.vocabulary)) for answer in answers]
        return sparse.vstack(parts, format="csr")

    return [{"decision": name, **label_scores(decided(name), truth)} for name in tagger.decisions]


def describe(dataset: Dataset, split: str, seeds: list[int]) -> dict[str, Any]:
    libraries = ("tensorflow", "keras", "tensorflow-probability", "numpy", "scipy")
    installed = {each.name.replace("_", "-"): each.version for each in metadata.distributions()}
    return {
        "format": FORMAT,
        "split": split,
        "seeds": seeds,
        "versions": {"d2ia-tf": __version__} | {name: installed.get(name, "unknown") for name in libraries},
        "dataset": {
            **{name: getattr(dataset, name) for name in ("name", "title", "synthetic", "checksum")},
            "paper_name": dataset.paper_name if split == "test" else None,
            "papers_features": dataset.paper_name is not None,
            "tags": len(dataset.vocabulary),
            "paths": len(dataset.vocabulary.hierarchy.paths),
            "features": dataset.feature_count,
            "train_images": len(dataset.rows("train")),
            "test_images": len(dataset.rows(split)),
            "label_kind": "completed" if dataset.raw_labels is None else "raw",
        },
        **_peoples_own(dataset, dataset.rows(split)),
    }


def _peoples_own(dataset: Dataset, rows: np.ndarray) -> dict[str, Any]:
    if dataset.people is None:
        return {}
    crowd = dataset.crowd
    agreement = crowd.own_agreement(rows)
    return {"people": {"agreement": agreement and 100 * agreement, "union_size": crowd.own_union_size(rows)}}


def in_batches(rows: np.ndarray) -> list[np.ndarray]:
    return np.split(rows, range(_BATCH, len(rows), _BATCH))


def _per_tag(dataset: Dataset, rows: np.ndarray, subset: np.ndarray, k: int) -> list[dict[str, Any]]:
    vocabulary = dataset.vocabulary
    implied = vocabulary.complete(metrics.union_of(subset, len(vocabulary)))
    columns = zip(vocabulary.tags, *per_tag_scores(implied, dataset.labels[rows]), strict=True)
    return [
        {
            "tag": tag,
            "k": k,
            "precision": 100 * float(precision),
            "recall": 100 * float(recall),
            "images": int(n),
        }
        for tag, precision, recall, n in columns
    ]


def _per_image(
    tagger: Tagger, dataset: Dataset, rows: np.ndarray, subsets: np.ndarray, measured: dict[str, PerImage]
) -> Iterator[dict[str, Any]]:
    names, truths = dataset.vocabulary.tags, dataset.vocabulary.decode(dataset.given_labels[rows])
    tag_scores = (row for _, features in dataset.blocks(rows) for row in tagger(features).numpy())
    for index, (row, scores) in enumerate(zip(rows, tag_scores, strict=True)):
        found = [[tag for tag in subset if tag >= 0] for subset in subsets[index] if subset[0] >= 0]
        yield {
            "image": dataset.images[row],
            "k": subsets.shape[2],
            "subsets": [[names[tag] for tag in subset] for subset in found],
            "tag_scores": {names[tag]: round(float(scores[tag]), 4) for subset in found for tag in subset},
            "truth": truths[index],
            **({} if dataset.people is None else {"people": list(map(list, dataset.people[row]))}),
            **{
                kind: {name: float(value[index]) for name, value in values.items()}
                for kind, values in measured.items()
            },
        }
