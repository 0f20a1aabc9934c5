"""The hierarchy of `everyday`: a tree, from WordNet and our corrections to it."""

from typing import Any

from d2ia_tf.semantics.senses import ancestors, choose_meanings, load_wordnet
from scripts.everyday.words import CHOICES, Words, listed


def senses_of(words: Words) -> dict[str, Any]:
    """Each word's WordNet sense, or None."""
    wordnet = load_wordnet()
    guessed = choose_meanings(wordnet, {tag: {} for tag in words.tags})
    known = {sense.name(): sense for meaning in guessed.values() for sense in meaning.senses}
    senses = {tag: known.get(words.senses.get(tag), guessed[tag].best) for tag in words.tags}
    return senses | {
        tag: wordnet.synset(own.split()[0]) for tag, own in CHOICES["groups"].items() if tag in senses
    }


def parents_of(words: Words) -> list[tuple[str, str]]:
    """(child, parent) pairs."""
    groups = {sense: tag for tag, senses in CHOICES["groups"].items() for sense in senses.split()}
    parents = {}
    for tag, sense in senses_of(words).items():
        above = [groups.get(upper.name(), tag) for upper in (ancestors(sense) if sense else ())]
        parents[tag] = next((group for group in above if group != tag), "")
    parents |= {child: parent for parent, text in CHOICES["children"].items() for child in listed(text)}
    return [(child, parent) for child, parent in parents.items() if parent]
