"""The hierarchy of `everyday`: a tree, from WordNet and our corrections to it."""

from d2ia_tf.semantics.senses import ancestors, choose_meanings, load_wordnet
from scripts.everyday.words import CHOICES, Words, listed


def parents_of(words: Words) -> list[tuple[str, str]]:
    """(child, parent) pairs."""
    wordnet = load_wordnet()
    groups = {sense: tag for tag, senses in CHOICES["groups"].items() for sense in senses.split()}
    guessed = choose_meanings(wordnet, {tag: {} for tag in words.tags})
    known = {sense.name(): sense for meaning in guessed.values() for sense in meaning.senses}
    parents = {}
    for tag in words.tags:
        own = CHOICES["groups"].get(tag, "").split()
        sense = wordnet.synset(own[0]) if own else known.get(words.senses.get(tag), guessed[tag].best)
        above = [groups.get(upper.name(), tag) for upper in (ancestors(sense) if sense else ())]
        parents[tag] = next((group for group in above if group != tag), "")
    parents |= {child: parent for parent, text in CHOICES["children"].items() for child in listed(text)}
    return [(child, parent) for child, parent in parents.items() if parent]
