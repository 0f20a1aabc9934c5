"""transformers on the same SigLIP 2. A program of its own, since it may run in another environment.

peer.py REPOSITORY REVISION PHOTO     tags one photo with the zero-shot pipeline
peer.py REPOSITORY REVISION           reads a number of images from each line, and prints the tower's seconds
"""

import sys
import time

import torch
import transformers

_BATCH = 8


def tag_one(name: str, revision: str, photo: str) -> None:
    pipeline = transformers.pipeline("zero-shot-image-classification", name, revision=revision, device="cpu")
    print(pipeline(photo, candidate_labels=["cat", "temple", "tree"]))


@torch.inference_mode()
def time_tower(name: str, revision: str) -> None:
    tower = transformers.SiglipVisionModel.from_pretrained(name, revision=revision).eval()
    pixels = 2 * torch.rand(_BATCH, 3, tower.config.image_size, tower.config.image_size) - 1
    tower(pixels)
    print(f"transformers {transformers.__version__}, PyTorch {torch.__version__}", flush=True)
    for line in sys.stdin:
        batches, started = max(1, int(line) // _BATCH), time.perf_counter()
        for _ in range(batches):
            tower(pixels)
        print((time.perf_counter() - started) / (batches * _BATCH), flush=True)


if __name__ == "__main__":
    (tag_one if len(sys.argv) > 3 else time_tower)(*sys.argv[1:])
