"""Chooses each tag's WordNet noun sense by its usage, by what a photo can show, and by co-occurrence."""

import contextlib
import functools
import io
import logging
import math
import re
import warnings
import zipfile
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import nltk
from nltk.corpus.reader.wordnet import Lemma, Synset, WordNetCorpusReader

from d2ia_tf.errors import InputError
from d2ia_tf.semantics.names import clean_tag, leaf_of, names_in

# The prior weight of a sense, by its category in WordNet: visible things come first.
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
# In prose a girl is mostly a young woman, and WordNet's animals outweigh its people.
_USUAL_SENSES = {"girl": "female_child.n.01", "adult": "adult.n.01"}
_USUAL_SENSE_WEIGHT = 20
_AGE_OR_SEX = re.compile(
    r"(?:an? |very )*(?:(?:young|adult|mature|male|female) )+(?:of )?(?:domestic )?(\w+)(?:$|[;,]| \()"
)
_PREPOSITION = re.compile(r" (?:of|in|on|at|with|for|from|by|under) ")
_BY_HAND = (
    "run `python -m nltk.downloader wordnet` where there is a network, "
    "and set NLTK_DATA here to a copy of the folder that holds corpora/wordnet.zip"
)
_log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Meaning:
    """`senses` has each candidate's probability, the likeliest first, and is empty for an unknown tag.

    `head` is set for a phrase that WordNet lacks; the senses are then those of that part of it.
    `is_doubtful` is set where none of the senses fits the tag's path, as for `Family|Rose`.
    """

    senses: dict[Synset, float]
    head: str = ""
    is_doubtful: bool = False

    @property
    def best(self) -> Synset | None:
        return next(iter(self.senses), None)


class WordNet(WordNetCorpusReader):
    def map_wn(self, version: str = "wordnet") -> None:
        """Skips the slow mapping between WordNet versions, which only other languages need."""

    def nouns_for(self, form: str) -> list[str]:
        """Returns all base forms. NLTK's `morphy` gives only the first: "glasses", but not "glass"."""
        endings = self.MORPHOLOGICAL_SUBSTITUTIONS[self.NOUN]
        regular = [form.removesuffix(old) + new for old, new in endings if form.endswith(old)]
        forms = dict.fromkeys([form, *self._irregular_nouns.get(form, regular)])
        return [noun for noun in forms if noun in self._nouns]

    def lemma_count(self, lemma: Lemma) -> int:
        """Looks the count up in a table, where NLTK would search the file for each lemma."""
        return self._usage.get(lemma.key(), 0)

    @functools.cached_property
    def _usage(self) -> dict[str, int]:
        with self.open("cntlist.rev") as lines:
            return {key: int(count) for key, _, count in map(str.split, lines)}

    @functools.cached_property
    def _nouns(self) -> set[str]:
        return set(self.all_lemma_names(self.NOUN))

    @functools.cached_property
    def _irregular_nouns(self) -> dict[str, list[str]]:
        with self.open("noun.exc") as lines:
            return {plural: singulars for plural, *singulars in map(str.split, lines)}


def load_wordnet() -> WordNet:
    """Loads WordNet, after downloading it to NLTK's data folder if it is missing or damaged."""
    if _installed() is None:
        _log.info("Downloading WordNet (11 MB), once.")
        try:
            nltk.download("wordnet", quiet=True, raise_on_error=True, print_error_to=io.StringIO())
        except (OSError, ValueError) as error:
            cause = " ".join(str(error).split())
            raise InputError(f"WordNet could not be downloaded ({cause}); {_BY_HAND}") from error
    if (root := _installed()) is None:
        raise InputError(f"WordNet is damaged, or is not where NLTK looks for it; {_BY_HAND}")
    with warnings.catch_warnings(action="ignore"):  # It warns that other languages are not loaded.
        return WordNet(root, None)


def _installed() -> nltk.data.PathPointer | None:
    for resource in ("corpora/wordnet.zip/wordnet/", "corpora/wordnet"):
        with contextlib.suppress(LookupError, zipfile.BadZipFile):
            return nltk.data.find(resource)
    return None


def choose_meanings(wordnet: WordNet, companions: Mapping[str, Mapping[str, float]]) -> dict[str, Meaning]:
    """`companions` gives, for every tag, the tags that go with it and how strongly, from 0 to 1."""
    priors = {tag: _within_its_path(wordnet, tag) for tag in companions}
    if not any(companions.values()):
        return priors
    stem = functools.cache(lambda word: min(base_forms(wordnet, word) or [word], key=len))
    signatures = {
        sense: {stem(word) for word in _words_around(sense)}
        for prior in priors.values()
        for sense in prior.senses
    }
    uses = Counter(word for signature in signatures.values() for word in signature)

    def support(sense: Synset, other: str) -> float:
        """From 0 to 1: the companion is a close relative of the sense, or is a rare word in its glosses."""
        word = stem(word_of(other).split()[-1])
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
        meanings[tag] = replace(prior, senses=_normalised(weights))
    return meanings


def base_forms(wordnet: WordNet, words: str) -> list[str]:
    """The nouns that `words` can be a form of, as WordNet spells them: "polar bears" gives polar_bear."""
    words = _UNLISTED_PLURALS.get(words, words)
    spellings = [re.sub(r"[ _-]+", joint, words) for joint in ("_", "-", "")]
    forms = map(wordnet.nouns_for, [words.replace(" ", "_"), *spellings])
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


def general_kinds(wordnet: WordNet, sense: Synset) -> set[Synset]:
    """What a person or animal is, apart from its age or sex: a boy is a child, and a lamb a sheep.

    WordNet files these under "male" or "young mammal", and says the rest only in their names and definitions.
    """
    if sense.lexname() not in ("noun.person", "noun.animal"):
        return set()
    texts = [sense.definition(), *(name.replace("_", " ") for name in sense.lemma_names())]
    kinds = set()
    for match in filter(None, map(_AGE_OR_SEX.match, texts)):
        nouns = wordnet.synsets(match[1], wordnet.NOUN)
        kinds.update([noun for noun in nouns if noun.lexname() in (sense.lexname(), "noun.Tops")][:1])
    return {kind for kind in kinds if sense not in ancestors(kind)}


def word_of(tag: str) -> str:
    return clean_tag(leaf_of(tag))


def wholes(sense: Synset) -> set[Synset]:
    return set(sense.closure(lambda part: part.part_holonyms(), depth=2))


def _within_its_path(wordnet: WordNet, tag: str) -> Meaning:
    """Keeps the senses that fit the tag's parents: under `Birds`, a turkey is the bird."""
    prior = _prior(wordnet, word_of(tag))
    if not (parents := names_in(tag)[:-1]):
        return prior
    named = {sense for name in parents for sense in _prior(wordnet, clean_tag(name)).senses}
    fitting = {
        sense: share for sense, share in prior.senses.items() if named & {*ancestors(sense), *wholes(sense)}
    }
    return Meaning(_normalised(fitting), prior.head) if fitting else replace(prior, is_doubtful=True)


def _prior(wordnet: WordNet, tag: str) -> Meaning:
    words = _PREPOSITION.split(tag)[0].split()
    for phrase in [tag, *(" ".join(words[start:]) for start in range(len(words)))]:
        if forms := base_forms(wordnet, phrase):
            senses = {} if _is_mostly_adjective(wordnet, phrase, forms) else _weigh_senses(wordnet, forms)
            return Meaning(senses, "" if phrase == tag else phrase)
    return Meaning({})


def _is_mostly_adjective(wordnet: WordNet, word: str, forms: Sequence[str]) -> bool:
    """Keeps "black" and "white" from being read as kinds of person."""
    as_noun = sum(lemma.count() for form in forms for lemma in wordnet.lemmas(form, wordnet.NOUN))
    return sum(lemma.count() for lemma in wordnet.lemmas(word, wordnet.ADJ)) > 2 * (as_noun + 1)


def _weigh_senses(wordnet: WordNet, forms: Sequence[str]) -> dict[Synset, float]:
    weights: dict[Synset, float] = {}
    for form in forms:
        for rank, lemma in enumerate(wordnet.lemmas(form, wordnet.NOUN), start=1):
            sense = lemma.synset()
            # The counts come from prose, where abstract senses are commoner than in captions; so damp them.
            weight = math.sqrt((lemma.count() + 1) / rank) * _visibility(sense)
            weight *= _PROPER_NAME if lemma.name()[0].isupper() else 1
            weight *= _USUAL_SENSE_WEIGHT if _USUAL_SENSES.get(form) == sense.name() else 1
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
