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
    "Scorer": "models.scorer",
    "Generator": "research.methods.d2ia.generator",
    "Discriminator": "research.methods.d2ia.discriminator",
    "Gan": "research.methods.d2ia.gan",
    "DiaLoss": "research.methods.dia.model",
    "LsepLoss": "research.methods.rankers.losses",
    "WarpLoss": "research.methods.rankers.losses",
    "PairwiseHingeLoss": "research.methods.rankers.losses",
    "BpMllLoss": "research.methods.rankers.losses",
    "SoftmaxLoss": "research.methods.rankers.losses",
    "SemanticF1": "research.training.semantic_f1",
    "load_model": "models.loading",
    "Tagger": "models.tagger",
    "evaluate": "research.training.evaluation",
    "Recipe": "research.training.recipe",
    "register_method": "research.methods.registry",
    "Run": "research.training.run",
    "tagger_from_words": "models.words",
    "learn": "learning.folder",
    "serve_review": "review.server",
    "export_tagger": "models.export",
    "main": "cli",
}
__all__ = list(_MODULES)


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(importlib.import_module(f"{__name__}.{_MODULES[name]}"), name)


def __dir__() -> list[str]:
    return sorted([*__all__, "__version__"])
