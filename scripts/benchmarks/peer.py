"""Tags one photo with transformers. A program of its own, since it may run in another environment.

peer.py REPOSITORY REVISION PHOTO
"""

import sys

import transformers

if __name__ == "__main__":
    name, revision, photo = sys.argv[1:]
    pipeline = transformers.pipeline("zero-shot-image-classification", name, revision=revision, device="cpu")
    print(pipeline(photo, candidate_labels=["cat", "temple", "tree"]))
