"""Diverse and distinct image tagging. Names load on first use, since TensorFlow takes seconds to import."""

import importlib
from typing import Any

__version__ = "1.0.0"

_MODULES = {
    "InputError": "errors",
    "Vocabulary": "semantics.vocabulary",
    "semantic_scores": "semantics.metrics",
    "sample_subsets": "dpp.sampler",
    "Dataset": "data.dataset",
    "load_dia_assets": "data.authors.dia_assets",
    "Scorer": "tagging.scorer",
    "Generator": "methods.d2ia.generator",
    "Discriminator": "methods.d2ia.discriminator",
    "Gan": "methods.d2ia.gan",
    "DiaLoss": "methods.dia.model",
    "LsepLoss": "methods.rankers.losses",
    "WarpLoss": "methods.rankers.losses",
    "PairwiseHingeLoss": "methods.rankers.losses",
    "BpMllLoss": "methods.rankers.losses",
    "SoftmaxLoss": "methods.rankers.losses",
    "SemanticF1": "training.semantic_f1",
    "load_model": "tagging.loading",
    "Tagger": "tagging.tagger",
    "evaluate": "training.evaluation",
    "Recipe": "training.recipe",
    "register_method": "methods.registry",
    "Run": "training.run",
    "tagger_from_words": "tagging.words",
    "learn": "methods.learn.folder",
    "serve_review": "review.server",
    "export_tagger": "tagging.export",
    "main": "cli",
}
__all__ = list(_MODULES)


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(importlib.import_module(f"{__name__}.{_MODULES[name]}"), name)


def __dir__() -> list[str]:
    return sorted([*__all__, "__version__"])
