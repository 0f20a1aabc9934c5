"""A simulated review on Corel5k, with its labels as the answers, as in docs/review.md.

python -m scripts.learning.simulate_review COREL5K_DIR

Each round decides on every suggestion of 50 photos and adds their missing labels, by the page's requests,
and presses L. Then `learn` reads the same folder, and its tagger is scored on the test split.
"""

import shutil
import sys
import tempfile
from pathlib import Path

from d2ia_tf import learn, serve_review, tagger_from_words
from scripts.learning.client import Client
from scripts.learning.corel5k import Corel5k

ROUNDS, PHOTOS_IN_A_ROUND, PHOTOS = 3, 50, 300


def review_round(client: Client, corel: Corel5k) -> str:
    ids = client.get("view", view="open")["ids"][:PHOTOS_IN_A_ROUND]
    counts = {"accepted": 0, "rejected": 0, "added": 0}
    for photo in client.get("photos", ids=",".join(ids)):
        row = corel.train[int(Path(photo["name"]).stem)]
        applying = corel.dataset.vocabulary.decode(corel.dataset.labels[[row]])[0]
        answers = {
            each["tag"]: "accepted" if each["tag"] in applying else "rejected" for each in photo["tags"]
        }
        added = [tag for tag in corel.table[row].tags if tag not in answers]
        for answer in [*answers.values(), *["added"] * len(added)]:
            counts[answer] += 1
        answers |= dict.fromkeys(added, "accepted")
        changes = [{"photo": photo["id"], "tag": tag, "verdict": answer} for tag, answer in answers.items()]
        if errors := client.post("decisions", changes=changes)["errors"]:
            raise RuntimeError(errors[0])
    return ", ".join(f"{count} {name}" for name, count in counts.items())


def main(source: str) -> None:
    corel = Corel5k(Path(source))
    words = tagger_from_words(corel.words, corel.hierarchy)
    print(f"Before: F1 {corel.test_f1(words):.1f}", flush=True)
    with tempfile.TemporaryDirectory() as folder:
        for place, row in enumerate(corel.train[:PHOTOS]):
            shutil.copyfile(corel.photos / corel.table[row].image, Path(folder, f"{place:03}.jpg"))
        client = Client(lambda on_ready: serve_review(folder, words, 0, on_ready=on_ready))
        client.wait()
        for number in range(1, ROUNDS + 1):
            decisions = review_round(client, corel)
            client.learn()
            f1 = corel.test_f1(learn(folder, words=corel.words, hierarchy=corel.hierarchy))
            print(f"Round {number}: {decisions}; F1 {f1:.1f}", flush=True)


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    main(sys.argv[1])
