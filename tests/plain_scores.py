"""The authors' semantic scores, an image at a time on sets and dicts. The benchmark's peer, too."""

from collections import defaultdict

from d2ia_tf.semantics.hierarchy import Kind


class PlainScores:
    def __init__(self, vocabulary):
        self.hierarchy = vocabulary.hierarchy
        self.synonyms = {frozenset(pair) for pair in vocabulary.synonyms}
        self.holding = defaultdict(list)
        for path in self.hierarchy.paths:
            for tag in path.tags:
                self.holding[tag].append(path)

    def scores(self, predicted, truth):
        """Precision, recall and F1 of one set of tag indices against another."""
        true_paths, predicted_paths = self.paths(truth), self.paths(predicted)
        score = sum(max((path[tag] for tag in predicted if tag in path), default=0) for path in true_paths)
        if not score:
            return 0.0, 0.0, 0.0
        precision, recall = score / len(predicted_paths), score / len(true_paths)
        return precision, recall, 2 * precision * recall / (precision + recall)

    def paths(self, tags):
        """Each path as a dict from tag to weight."""
        of_kind = defaultdict(list)
        for tag in sorted(tags):
            of_kind[self.hierarchy.kinds[tag]].append(tag)
        paths = [_weights(path) for tag in of_kind[Kind.LEAF] for path in self.holding[tag]]
        inner = [tag for tag in of_kind[Kind.INNER] if not any(tag in path for path in paths)]
        for tag in inner:
            if set(inner).isdisjoint(self.hierarchy.descendants[tag]):
                paths += [_weights(path, path.tags.index(tag), scaled=True) for path in self.holding[tag]]
        paths += [{tag: 1} for tag in of_kind[Kind.ROOT] if not any(tag in path for path in paths)]
        for tag in of_kind[Kind.OUTSIDE]:
            paths += [_weights(path) for path in self.holding[tag] if path.synonyms_only] or [{tag: 1}]

        kept = []
        for path in paths:
            inside_another = any(path.keys() < other.keys() for other in paths)
            if not inside_another and not any(path.keys() == other.keys() for other in kept):
                kept.append(path)
        merged, lone = [path for path in kept if len(path) > 1], []
        for path in (path for path in kept if len(path) == 1):
            twins = (each for each in lone if any(frozenset([tag, *path]) in self.synonyms for tag in each))
            if twin := next(twins, None):
                twin.update(dict.fromkeys([*twin, *path], 1))
            else:
                lone.append(path)
        return merged + lone


def _weights(path, start=0, scaled=False):
    scale = path.weights[start] if scaled else 1
    return {tag: weight / scale for tag, weight in zip(path.tags[start:], path.weights[start:], strict=True)}
