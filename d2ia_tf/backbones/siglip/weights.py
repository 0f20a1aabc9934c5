"""One tower's weights in a safetensors file of transformers, read on demand as float32."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from safetensors import safe_open


@dataclass(frozen=True)
class Weights:
    """The file is opened for each read, so that its pages do not stay in memory beside their copies."""

    file: Path
    tower: str

    def __getitem__(self, name: str) -> np.ndarray:
        with self._open() as file:
            return file.get_tensor(f"{self.tower}.{name}").astype(np.float32, copy=False)

    def rows(self, name: str, indices: np.ndarray) -> np.ndarray:
        """Reads only these rows: the table of tokens is half of the file, and a text needs few."""
        used, places = np.unique(indices, return_inverse=True)
        with self._open() as file:
            table = file.get_slice(f"{self.tower}.{name}")
            return np.concatenate([table[row : row + 1] for row in used.tolist()]).astype(np.float32)[places]

    def _open(self) -> Any:
        import ml_dtypes  # noqa: F401 (teaches NumPy the bfloat16 of some files, and takes 0.7 s to import)

        return safe_open(self.file, "numpy")
