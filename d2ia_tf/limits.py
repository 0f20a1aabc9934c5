"""The sizes past which input is refused; docs/limits.md gives the reasons."""

import numbers

from d2ia_tf.errors import InputError

MAX_TAGS = 10_000
MAX_DEPTH = 32
MAX_PATHS = 20_000
MAX_PATHS_PER_IMAGE = 200
MAX_K = 32
MAX_CANDIDATES = 64
MAX_SUBSETS = 20
MAX_PIXELS = 300_000_000
MAX_SAMPLE_BYTES = 500_000_000
MAX_SEED = 2**31 - 1


def check_count(name: str, value: object, lowest: int, highest: int, reason: str = "") -> None:
    if not isinstance(value, numbers.Integral) or not lowest <= int(value) <= highest:
        raise InputError(f"{name} must be a whole number from {lowest} to {highest}{reason}; got {value}")


def check_k(k: int, tag_count: int) -> None:
    reason = " (the size of the vocabulary)" if tag_count < MAX_K else f" (the limit, of {tag_count} tags)"
    check_count("k", k, 1, min(tag_count, MAX_K), reason)
