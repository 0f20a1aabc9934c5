"""What only the files of earlier releases need. Nothing here imports TensorFlow."""

import hashlib

import numpy as np


def keys_of_bytes(features: np.ndarray) -> np.ndarray:
    """The keys of the random draws of a format 1 model, and of a format 2 model without a backbone."""
    digests = (hashlib.blake2b(row.tobytes(), digest_size=8).digest() for row in features)
    return np.frombuffer(b"".join(digests), "<i8")
