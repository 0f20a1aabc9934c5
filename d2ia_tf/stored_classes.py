"""Where each class that a `.keras` file can name lives today.

Files name a class by its registered name. That name, the class's own and its attributes' are the keys of its
weights, so they stay when it moves; only this table changes.
"""

import importlib
import re

_CLASSES = {
    "research.methods.critic.networks": ("FrozenLogits", "CalibratedScores", "Critic"),
    "research.methods.d2ia.discriminator": ("Discriminator",),
    "research.methods.d2ia.gan": ("Gan",),
    "research.methods.d2ia.generator": ("Generator", "NetworkGenerator"),
    "research.methods.d2ia_plus.expected_f1": ("ExpectedF1",),
    "research.methods.d2ia_plus.path_scorer": ("PathScorer",),
    "research.methods.dia.model": ("DiaLoss",),
    "research.methods.rankers.decisions": (
        "TopKDecision",
        "ThresholdDecision",
        "LabelCountDecision",
        "LabelThresholdsDecision",
    ),
    "research.methods.rankers.losses": (
        "LsepLoss",
        "PairwiseHingeLoss",
        "WarpLoss",
        "BpMllLoss",
        "SoftmaxLoss",
    ),
    "models.judging_scorer": ("JudgingScorer",),
    "models.scaling": ("FeatureScaling", "UnitRange"),
    "models.scorer": ("Scorer",),
    "models.selectors": ("HeaviestDraws", "ChosenDraws"),
    "models.tagger": ("Tagger",),
    "research.training.semantic_f1": ("SemanticF1",),
    "models.word_scorer": ("WordScorer", "NamingScorer"),
    "models.word_selector": ("WordSubsets",),
    "learning.selector": ("LearnedSubsets",),
    "learning.scorer": ("LearnedScorer",),
}


def register_classes_in(config: str) -> None:
    """Imports only the modules that a file needs, since some import TensorFlow Probability, which is slow."""
    named = set(re.findall(r'"d2ia_tf>(\w+)"', config))
    for module, classes in _CLASSES.items():
        if named.intersection(classes):
            importlib.import_module(f"{__package__}.{module}")
