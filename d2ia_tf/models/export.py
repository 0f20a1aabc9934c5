"""A tagger as a SavedModel or as LiteRT, to run where this package is not installed."""

import json
import logging
import shutil
import tempfile
import zipfile
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import numpy as np
import tensorflow as tf

from d2ia_tf import __version__
from d2ia_tf.backbones.backbone import Backbone
from d2ia_tf.backbones.conversion import signature, to_litert, write_saved_model
from d2ia_tf.backbones.litert import ConversionError
from d2ia_tf.errors import InputError
from d2ia_tf.files import PathLike, whole_file
from d2ia_tf.models.tagger import Tagger
from d2ia_tf.runtime.bans import Bans
from d2ia_tf.runtime.records import Request

WEIGHTS = ("float32", "half", "int8")
_CARD = "tagger.json"
_EXTRAS = "assets.extra"  # where a SavedModel keeps files that its graph does not read
_SAVED_MODEL_PARTS = {"saved_model.pb", "fingerprint.pb", "variables", "assets", _EXTRAS}
_PRIVATE = ("account", "excluded")  # `learn` wrote the names that it left out there
_log = logging.getLogger(__name__)


def export_tagger(
    tagger: Tagger | PathLike,
    out: PathLike,
    format: str = "saved-model",
    *,
    k: int = Request.k,
    subsets: int = Request.subsets,
    seed: int = Request.seed,
    diversity: float | None = None,
    min_score: float = Request.min_score,
    exclude: Iterable[str] | PathLike | None = None,
    backbone: PathLike | None = None,
    weights: str = "float32",
) -> None:
    """Writes a "saved-model" folder or a "litert" file, with these options of `Tagger.tag` built in.

    LiteRT can store its `weights` as "half" or "int8".
    """
    write_export(tagger, out, format, Request.of(locals()), weights)


def write_export(
    tagger: Tagger | PathLike, out: PathLike, format: str, request: Request, weights: str
) -> list[str]:
    """Returns the export's tags. Those that `request` excludes are nowhere in it, not even by name."""
    out = Path(out)
    if format not in ("saved-model", "litert"):
        raise InputError(f"the format must be saved-model or litert; got {format!r}")
    if weights not in (WEIGHTS if format == "litert" else WEIGHTS[:1]):
        raise InputError(f"the weights must be float32, or for litert half or int8; got {weights!r}")
    _check_destination(out, format)
    tagger = tagger if isinstance(tagger, Tagger) else Tagger.load(tagger)
    tagger.check(request)
    refusal = f"LiteRT cannot run the selector {type(tagger.selector).__name__}"
    if format == "litert" and tagger.draws_at_random(request):
        raise InputError(f"{refusal}, which samples a k-DPP; export this model as a saved-model")
    backbone = tagger.feature_source.load_backbone(request.backbone) if tagger.feature_source else None
    vocabulary = tagger.vocabulary
    excluded = Bans(
        vocabulary.tags, vocabulary.ancestors, request.exclude, language=tagger.about.get("language")
    ).excluded
    if not (tags := [tag for tag, gone in zip(vocabulary.tags, excluded, strict=True) if not gone]):
        raise InputError("every tag of the model is excluded, so there is nothing to export")
    if backbone:
        _log.info("Exporting the model with %s; this can take minutes.", backbone.name)
    traced = _trace(tagger, backbone, request, excluded, tags, images=1 if format == "litert" else None)
    card = json.dumps(
        _card(tagger, backbone, request, tags) | {"weights": weights}, ensure_ascii=False, indent=1
    )
    if format == "saved-model":
        _write_folder(out, traced, tags, card)
        return tags
    try:
        graph = to_litert(traced, weights)
    except ConversionError as error:
        raise InputError(f"{refusal} with its scorer ({error}); export it as a saved-model") from error
    with whole_file(out) as draft:
        draft.write_bytes(graph)
        # LiteRT's own way to attach files: a zip archive after the graph.
        with zipfile.ZipFile(draft, "a") as archive:
            archive.writestr(_CARD, card)
    return tags


def _check_destination(out: Path, format: str) -> None:
    """Only an earlier export is ever replaced."""
    if format == "saved-model" and out.is_dir():
        parts = {part.name for part in out.iterdir()}
        replaceable = not parts or (parts <= _SAVED_MODEL_PARTS and (out / _EXTRAS / _CARD).is_file())
    elif format == "litert" and out.is_file():
        with out.open("rb") as file:
            replaceable = file.read(8)[4:] in (b"TFL3", b"")
    else:
        replaceable = not out.exists()
    if not replaceable:
        raise InputError(f"{out}: is already there, and is not an earlier {format} export; name a new place")


def _trace(
    tagger: Tagger,
    backbone: Backbone | None,
    request: Request,
    excluded: np.ndarray,
    tags: list[str],
    images: int | None,
) -> Any:
    source = tagger.feature_source
    # One place to the right, so that the padding's -1 has an entry too.
    new_index = np.concatenate([[-1], np.cumsum(~excluded) - 1]).astype(np.int32)

    def of_features(features: tf.Tensor) -> dict[str, tf.Tensor]:
        banned = tf.repeat(excluded[None], images or tf.shape(features)[0], axis=0)
        inputs = {
            "features": features,
            "banned": banned,
            "min_score": request.min_score,
            "seed": request.seed,
        }
        answer = tagger.answer_graph(request, **inputs)
        subsets = tf.gather(new_index, answer["subsets"] + 1)
        scores = tf.gather(answer["scores"], np.flatnonzero(~excluded).astype(np.int32), axis=1)
        ensemble = _union(subsets, scores)
        names = {"tags": subsets, "ensemble_tags": ensemble}
        named = {name: tf.gather(["", *tags], indices + 1) for name, indices in names.items()}
        return {"scores": scores, "subsets": subsets, "ensemble": ensemble, **named}

    if backbone is None or source is None:
        return signature(of_features, tf.TensorSpec([images, tagger.feature_count], tf.float32, "features"))
    network = backbone.image_network()

    def of_pixels(pixels: tf.Tensor) -> dict[str, tf.Tensor]:
        features = tf.reshape(network(pixels)[:, : source.regions], [-1, source.regions * backbone.width])
        if source.components is not None:
            features = (features - source.mean) @ source.components.T.astype(np.float32)
        return of_features(features)

    return signature(of_pixels, tf.TensorSpec([images, backbone.size, backbone.size, 3], tf.uint8, "pixels"))


def _union(subsets: tf.Tensor, scores: tf.Tensor) -> tf.Tensor:
    """Each image's tags once, the best first, padded with -1."""
    size = min(subsets.shape[1] * subsets.shape[2], scores.shape[1])
    is_given = tf.reduce_any(subsets[..., None] == tf.range(scores.shape[1]), axis=(1, 2))
    best, tags = tf.math.top_k(tf.where(is_given, scores, -1.0), size)
    return tf.where(best >= 0, tags, -1)


def _card(tagger: Tagger, backbone: Backbone | None, request: Request, tags: list[str]) -> dict[str, Any]:
    names, kept = tagger.vocabulary.tags, set(tags)
    source = tagger.feature_source and tagger.feature_source.to_config()
    edges = [(names[child], names[parent]) for child, parent in tagger.vocabulary.edges]
    return {
        "tags": tags,
        "parents": [edge for edge in edges if kept.issuperset(edge)],
        "input": "pixels" if backbone else "features",
        "size": backbone.size if backbone else tagger.feature_count,
        "resampling": backbone and backbone.resampling.name.lower(),
        "backbone": source and {"name": source["backbone"], "sha256": source["checksum"]},
        "k": int(request.k),
        "subsets": int(request.subsets),
        "seed": int(request.seed),
        "diversity": request.diversity and float(request.diversity),
        "min_score": float(request.min_score),
        "about": {name: value for name, value in tagger.about.items() if name not in _PRIVATE},
        "exported_by": f"d2ia-tf {__version__}",
    }


def _write_folder(out: Path, traced: Any, tags: list[str], card: str) -> None:
    vocabulary = signature(lambda: {"tags": tf.constant(tags)})
    out = out.resolve()
    out.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix=f".{out.name}.", dir=out.parent) as beside:
        draft = Path(beside, "new")
        write_saved_model(draft, {"serving_default": traced, "vocabulary": vocabulary})
        (draft / _EXTRAS).mkdir()
        (draft / _EXTRAS / _CARD).write_text(card, "utf-8")
        if out.exists():
            shutil.move(out, Path(beside, "old"))
        draft.rename(out)
