"""Where each class that a `.keras` file can name lives today.

Files name a class by its registered name. That name, the class's own and its attributes' are the keys of its
weights, so they stay when it moves; only this table changes.
"""

import importlib
import re

_CLASSES = {
    "methods.d2ia.discriminator": ("Discriminator",),
    "methods.d2ia.gan": ("Gan",),
    "methods.d2ia.generator": ("Generator", "NetworkGenerator"),
    "methods.d2ia_plus.expected_f1": ("ExpectedF1",),
    "methods.d2ia_plus.path_scorer": ("PathScorer",),
    "methods.dia.model": ("DiaLoss",),
    "methods.rankers.decisions": (
        "TopKDecision",
        "ThresholdDecision",
        "LabelCountDecision",
        "LabelThresholdsDecision",
    ),
    "methods.rankers.losses": ("LsepLoss", "PairwiseHingeLoss", "WarpLoss", "BpMllLoss", "SoftmaxLoss"),
    "tagging.scaling": ("FeatureScaling", "UnitRange"),
    "tagging.scorer": ("Scorer",),
    "tagging.selectors": ("HeaviestDraws",),
    "tagging.tagger": ("Tagger",),
    "training.semantic_f1": ("SemanticF1",),
    "tagging.word_scorer": ("WordScorer", "NamingScorer"),
    "tagging.word_selector": ("WordSubsets",),
    "methods.learn.selector": ("LearnedSubsets",),
    "methods.learn.scorer": ("LearnedScorer",),
}


def register_classes_in(config: str) -> None:
    """Imports only the modules that a file needs, since some import TensorFlow Probability, which is slow."""
    named = set(re.findall(r'"d2ia_tf>(\w+)"', config))
    for module, classes in _CLASSES.items():
        if named.intersection(classes):
            importlib.import_module(f"{__package__}.{module}")
