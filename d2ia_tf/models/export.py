"""A tagger as a SavedModel or as LiteRT, to run where this package is not installed."""

import json
import logging
import shutil
import tempfile
import zipfile
from pathlib import Path
from typing import Any

import numpy as np
import tensorflow as tf

from d2ia_tf import __version__
from d2ia_tf.backbones.backbone import Backbone
from d2ia_tf.backbones.conversion import signature, to_litert, write_saved_model
from d2ia_tf.backbones.litert import ConversionError
from d2ia_tf.dpp.randomness import streams
from d2ia_tf.errors import InputError
from d2ia_tf.files import PathLike, whole_file
from d2ia_tf.models.keys import keys_of_bytes_in_graph, keys_of_scores
from d2ia_tf.models.tagger import Tagger
from d2ia_tf.runtime.bans import Bans
from d2ia_tf.runtime.records import Request

_CARD = "tagger.json"
_EXTRAS = "assets.extra"  # where a SavedModel keeps files that its graph does not read
_SAVED_MODEL_PARTS = {"saved_model.pb", "fingerprint.pb", "variables", "assets", _EXTRAS}
_OPTIONS = ("k", "subsets", "seed", "diversity", "min_score", "exclude", "backbone")
_log = logging.getLogger(__name__)


def export_tagger(
    tagger: Tagger | PathLike, out: PathLike, format: str = "saved-model", **options: Any
) -> None:
    """Writes a "saved-model" folder or a "litert" file. The `options`, as in `Tagger.tag`, are built in."""
    out = Path(out)
    if format not in ("saved-model", "litert"):
        raise InputError(f"the format must be saved-model or litert; got {format!r}")
    if unknown := options.keys() - set(_OPTIONS):
        raise InputError(f"an export has no option {min(unknown)!r}; it has {', '.join(_OPTIONS)}")
    _check_destination(out, format)
    tagger = tagger if isinstance(tagger, Tagger) else Tagger.load(tagger)
    request = Request(**options)
    tagger.check(request)
    refusal = f"LiteRT cannot run the selector {type(tagger.selector).__name__}"
    if format == "litert" and tagger.draws_at_random(request):
        raise InputError(f"{refusal}, which samples a k-DPP; export this model as a saved-model")
    backbone = tagger.feature_source.load_backbone(request.backbone) if tagger.feature_source else None
    if backbone and tagger.draws_at_random(request) and tagger.keyed_by_bytes:
        _log.warning("This model's draws turn on rounding, so the export's will be as good but not the same.")
    if backbone:
        _log.info("Exporting the model with %s; this can take minutes.", backbone.name)
    traced = _trace(tagger, backbone, request, images=1 if format == "litert" else None)
    card = json.dumps(_card(tagger, backbone, request), ensure_ascii=False, indent=1)
    if format == "saved-model":
        _write_folder(out, traced, tagger.vocabulary.tags, card)
        return
    try:
        graph = to_litert(traced)
    except ConversionError as error:
        raise InputError(f"{refusal} with its scorer ({error}); export it as a saved-model") from error
    with whole_file(out) as draft:
        draft.write_bytes(graph)
        # LiteRT's own way to attach files: a zip archive after the graph.
        with zipfile.ZipFile(draft, "a") as archive:
            archive.writestr(_CARD, card)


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


def _trace(tagger: Tagger, backbone: Backbone | None, request: Request, images: int | None) -> Any:
    vocabulary, source = tagger.vocabulary, tagger.feature_source
    excluded = Bans(vocabulary.tags, vocabulary.ancestors, request.exclude).excluded

    def of_features(features: tf.Tensor) -> dict[str, tf.Tensor]:
        scores = tagger.call(features)
        stream = None
        if tagger.draws_at_random(request):
            keys = keys_of_bytes_in_graph(features) if tagger.keyed_by_bytes else keys_of_scores(scores)
            stream = streams(request.seed, keys)
        banned = (
            tf.repeat(excluded[None], images or tf.shape(features)[0], axis=0) if excluded.any() else None
        )
        found = tagger.answer_graph(features, banned, stream, request)["found"]
        subsets = _as_in_a_record(found, scores, request, tagger.selector.never_nested)
        return {"scores": scores, "subsets": subsets, "tags": tf.gather(["", *vocabulary.tags], subsets + 1)}

    if backbone is None or source is None:
        return signature(of_features, tf.TensorSpec([images, tagger.feature_count], tf.float32, "features"))
    network = backbone.image_network()

    def of_pixels(pixels: tf.Tensor) -> dict[str, tf.Tensor]:
        features = tf.reshape(network(pixels)[:, : source.regions], [-1, source.regions * backbone.width])
        if source.components is not None:
            features = (features - source.mean) @ source.components.T.astype(np.float32)
        return of_features(features)

    return signature(of_pixels, tf.TensorSpec([images, backbone.size, backbone.size, 3], tf.uint8, "pixels"))


def _as_in_a_record(found: tf.Tensor, scores: tf.Tensor, request: Request, never_nested: bool) -> tf.Tensor:
    """`Request.record` in the graph: best tag first, no low score, and no repeated or empty subset."""
    count = found.shape[1]
    # By index first, so that equal scores fall in one order.
    found = -tf.math.top_k(-found, request.k).values
    own = tf.gather(tf.pad(scores, [[0, 0], [1, 0]], constant_values=-1), found + 1, batch_dims=1)
    own, order = tf.math.top_k(own, request.k)
    found = tf.where(own >= request.min_score, tf.gather(found, order, batch_dims=2), -1)
    same = tf.reduce_all(found[:, :, None] == found[:, None], axis=3)
    is_new = ~tf.reduce_any(same & np.tri(count, k=-1, dtype=bool), axis=2) & (found[:, :, 0] >= 0)
    if never_nested:
        shared = tf.reduce_any(found[:, :, None, :, None] == found[:, None, :, None], axis=4)
        inside = tf.reduce_all(shared | (found[:, :, None] < 0), axis=3)
        is_new &= ~tf.reduce_any(inside & ~same, axis=2)
    kept, places = tf.math.top_k(tf.cast(is_new, tf.float32), request.subsets)
    return tf.where(kept[:, :, None] > 0, tf.gather(found, places, batch_dims=1), -1)


def _card(tagger: Tagger, backbone: Backbone | None, request: Request) -> dict[str, Any]:
    tags = tagger.vocabulary.tags
    return {
        "tags": tags,
        "parents": [(tags[child], tags[parent]) for child, parent in tagger.vocabulary.edges],
        "input": "pixels" if backbone else "features",
        "size": backbone.size if backbone else tagger.feature_count,
        "resampling": backbone and backbone.resampling.name.lower(),
        "k": int(request.k),
        "subsets": int(request.subsets),
        "about": tagger.about,
        "exported_by": f"d2ia-tf {__version__}",
    }


def _write_folder(out: Path, traced: Any, tags: tuple[str, ...], card: str) -> None:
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
