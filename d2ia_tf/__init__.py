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
    "load_dia_assets": "data.dia_assets",
    "Scorer": "models.scorer",
    "Generator": "models.generator",
    "Discriminator": "models.discriminator",
    "Gan": "models.gan",
    "DiaLoss": "models.dia",
    "LsepLoss": "models.ranking_losses",
    "WarpLoss": "models.ranking_losses",
    "PairwiseHingeLoss": "models.ranking_losses",
    "BpMllLoss": "models.ranking_losses",
    "SoftmaxLoss": "models.ranking_losses",
    "SemanticF1": "models.semantic_f1",
    "load_model": "models.loading",
    "Tagger": "tagger",
    "evaluate": "experiments.evaluation",
    "Recipe": "experiments.recipe",
    "register_method": "experiments.methods",
    "Run": "experiments.run",
    "main": "cli",
}
__all__ = list(_MODULES)


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(importlib.import_module(f"{__name__}.{_MODULES[name]}"), name)


def __dir__() -> list[str]:
    return sorted([*__all__, "__version__"])
