"""Which WordNet noun each tag means, judged by usage, by what a photo can show, and by co-occurrence."""

import functools
import math
import re
import warnings
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import nltk
from nltk.corpus.reader.wordnet import Synset, WordNetCorpusReader

from d2ia_tf.errors import InputError

# How readily a sense from each of WordNet's lexicographer files is what a photo's tag means.
_VISIBLE = {
    **dict.fromkeys(["animal", "object", "plant", "artifact", "Tops"], 1.0),
    **dict.fromkeys(["food", "substance", "location", "phenomenon", "body"], 0.5),
    **dict.fromkeys(["person", "group", "event", "shape", "time"], 0.2),
}
_ABSTRACT = 0.05
_TIMBER = 0.2
_PROPER_NAME = 0.1
_CONTEXT_WEIGHT = 2.0
# WordNet has "people" only as a group, which no man or swimmer is a kind of.
_UNLISTED_PLURALS = {"people": "person"}
_PREPOSITION = re.compile(r" (?:of|in|on|at|with|for|from|by|under) ")


@dataclass(frozen=True)
class Meaning:
    """`senses` has each candidate's probability, the likeliest first, and is empty for an unknown tag.

    `head` is set for a phrase that WordNet lacks; the senses are then those of that part of it.
    """

    senses: dict[Synset, float]
    head: str = ""

    @property
    def best(self) -> Synset | None:
        return next(iter(self.senses), None)


class _English(WordNetCorpusReader):
    def map_wn(self, version: str = "wordnet") -> None:
        """Skips the slow mapping between WordNet versions, which only other languages need."""


def load_wordnet() -> WordNetCorpusReader:
    for resource in ("corpora/wordnet.zip/wordnet/", "corpora/wordnet"):
        try:
            root = nltk.data.find(resource)
        except LookupError:
            continue
        with warnings.catch_warnings(action="ignore"):  # That other languages are not loaded.
            return _English(root, None)
    raise InputError(
        "WordNet is not installed; run `python -m nltk.downloader wordnet`, "
        "or set NLTK_DATA to a folder that holds corpora/wordnet.zip"
    )


def choose_meanings(
    wordnet: WordNetCorpusReader, companions: Mapping[str, Mapping[str, float]]
) -> dict[str, Meaning]:
    """`companions` gives, for every tag, the tags that go with it and how strongly, from 0 to 1."""
    priors = {tag: _prior(wordnet, tag) for tag in companions}
    stem = functools.cache(lambda word: min(base_forms(wordnet, word) or [word], key=len))
    signatures = {
        sense: {stem(word) for word in _words_around(sense)}
        for prior in priors.values()
        for sense in prior.senses
    }
    uses = Counter(word for signature in signatures.values() for word in signature)

    def support(sense: Synset, other: str) -> float:
        """From 0 to 1: the companion is a close relative of the sense, or is a rare word in its glosses."""
        word = stem(other.split()[-1])
        named = 1 - math.log(uses[word]) / math.log(len(signatures) + 1) if word in signatures[sense] else 0
        related = sum(share for rival, share in priors[other].senses.items() if _are_close(sense, rival))
        return max(named, math.sqrt(related))

    meanings = {}
    for tag, prior in priors.items():
        total = sum(companions[tag].values())
        weights = {}
        for sense, share in prior.senses.items():
            evidence = sum(strength * support(sense, other) for other, strength in companions[tag].items())
            weights[sense] = share * math.exp(_CONTEXT_WEIGHT * evidence / math.sqrt(max(total, 1.0)))
        meanings[tag] = Meaning(_normalised(weights), prior.head)
    return meanings


def base_forms(wordnet: WordNetCorpusReader, words: str) -> list[str]:
    """The nouns that `words` can be a form of, as WordNet spells them: "polar bears" gives polar_bear."""
    words = _UNLISTED_PLURALS.get(words, words)
    spellings = [re.sub(r"[ _-]+", joint, words) for joint in ("_", "-", "")]
    # The public morphy stops at the first form, and would take "glasses" or "men" for singulars only.
    forms = (wordnet._morphy(spelling, wordnet.NOUN) for spelling in [words.replace(" ", "_"), *spellings])
    return next(filter(None, forms), [])


@functools.lru_cache(maxsize=100_000)
def ancestors(sense: Synset) -> dict[Synset, int]:
    """The sense and all that it is a kind of, with the fewest steps up to each."""
    steps = {sense: 0}
    queue = [sense]
    for lower in queue:
        for upper in sorted(lower.hypernyms() + lower.instance_hypernyms()):
            if upper not in steps:
                steps[upper] = steps[lower] + 1
                queue.append(upper)
    return steps


def _prior(wordnet: WordNetCorpusReader, tag: str) -> Meaning:
    words = _PREPOSITION.split(tag)[0].split()
    for phrase in [tag, *(" ".join(words[start:]) for start in range(len(words)))]:
        if forms := base_forms(wordnet, phrase):
            senses = {} if _is_mostly_adjective(wordnet, phrase, forms) else _weigh_senses(wordnet, forms)
            return Meaning(senses, "" if phrase == tag else phrase)
    return Meaning({})


def _is_mostly_adjective(wordnet: WordNetCorpusReader, word: str, forms: Sequence[str]) -> bool:
    """Keeps "black" and "white" from being read as kinds of person."""
    as_noun = sum(lemma.count() for form in forms for lemma in wordnet.lemmas(form, wordnet.NOUN))
    return sum(lemma.count() for lemma in wordnet.lemmas(word, wordnet.ADJ)) > 2 * (as_noun + 1)


def _weigh_senses(wordnet: WordNetCorpusReader, forms: Sequence[str]) -> dict[Synset, float]:
    weights: dict[Synset, float] = {}
    for form in forms:
        for rank, lemma in enumerate(wordnet.lemmas(form, wordnet.NOUN), start=1):
            sense = lemma.synset()
            # The counts come from prose, where abstract senses are commoner than in captions; so damp them.
            weight = math.sqrt((lemma.count() + 1) / rank) * _visibility(sense)
            weight *= _PROPER_NAME if lemma.name()[0].isupper() else 1
            weights[sense] = max(weight, weights.get(sense, 0))
    return _normalised(weights)


def _visibility(sense: Synset) -> float:
    # WordNet files timber with the plants, and often ahead of the tree that it comes from.
    is_timber = any(upper.name() == "wood.n.01" for upper in sense.hypernyms())
    return _TIMBER if is_timber else _VISIBLE.get(sense.lexname().removeprefix("noun."), _ABSTRACT)


def _normalised(weights: dict[Synset, float]) -> dict[Synset, float]:
    total = sum(weights.values())
    return {sense: weights[sense] / total for sense in sorted(weights, key=lambda sense: -weights[sense])}


def _words_around(sense: Synset) -> set[str]:
    near = [sense, *sense.hypernyms(), *sense.part_holonyms(), *sense.part_meronyms()]
    text = " ".join(f"{other.definition()} {' '.join(other.lemma_names())}" for other in near)
    return set(re.findall("[a-z]{3,}", text.lower()))


def _are_close(first: Synset, second: Synset) -> bool:
    above_first, above_second = ancestors(first), ancestors(second)
    if first in above_second or second in above_first:
        return True
    return any(steps + above_second.get(upper, 9) <= 2 for upper, steps in above_first.items())
