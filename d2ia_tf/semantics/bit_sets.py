"""Sets of images as bits, 64 in a word: one row of words for each tag or path."""

from collections.abc import Iterator

import numpy as np
from scipy import sparse


class BitSets:
    """What the path rule needs besides `&`, `|` and `~`. Each row of a `table` lists rows of `bits`."""

    stack = staticmethod(np.vstack)

    @staticmethod
    def rows(bits: np.ndarray, indices: np.ndarray) -> np.ndarray:
        return bits[indices]

    @staticmethod
    def only(kept: np.ndarray, bits: np.ndarray) -> np.ndarray:
        return np.where(kept, bits, 0)

    @staticmethod
    def any_of(table: sparse.csr_array, bits: np.ndarray) -> np.ndarray:
        result = np.zeros((table.shape[0], bits.shape[1]), bits.dtype)
        for rows, listed in _by_position(table):
            result[rows] |= bits[listed]
        return result

    @staticmethod
    def two_of(table: sparse.csr_array, bits: np.ndarray) -> np.ndarray:
        once, twice = np.zeros((2, table.shape[0], bits.shape[1]), bits.dtype)
        for rows, listed in _by_position(table):
            twice[rows] |= once[rows] & bits[listed]
            once[rows] |= bits[listed]
        return twice


def pack(labels: np.ndarray | sparse.csr_array) -> np.ndarray:
    """Bool [images, tags] to bit sets [tags, words]."""
    dense = labels if isinstance(labels, np.ndarray) else labels.toarray()
    packed = np.zeros((-(-len(dense) // 64) * 8, dense.shape[1]), np.uint8)
    for bit in range(8):  # several times faster than np.packbits along the first axis
        rows = dense[bit::8].view(np.uint8)
        packed[: len(rows)] |= rows * np.uint8(1 << bit)
    return np.ascontiguousarray(packed.T).view(np.uint64)


def set_bits(bits: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The row and the image of every set bit."""
    octets = bits.view(np.uint8).ravel()
    used = np.flatnonzero(octets != 0)
    found = np.flatnonzero(np.unpackbits(octets[used], bitorder="little").view(bool))
    rows, octet = np.divmod(used, 8 * bits.shape[1])
    return rows[found >> 3], 8 * octet[found >> 3] + (found & 7)


def _by_position(table: sparse.csr_array) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """The rows that have a first entry, with those entries; then the same for the second, and so on."""
    lengths = np.diff(table.indptr)
    for position in range(lengths.max(initial=0)):
        rows = np.flatnonzero(lengths > position)
        yield rows, table.indices[table.indptr[rows] + position]
