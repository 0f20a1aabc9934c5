"""Which photo of the public ESP Game and IAPRTC-12 archives each row of the authors' files is."""

import hashlib
from pathlib import Path

from d2ia_tf.data.authors.download import PinnedFile, fetch
from d2ia_tf.data.readers.spreadsheet import read_text
from d2ia_tf.errors import InputError, reading

# The lists of Guillaumin et al. (ICCV 2009), and the rows of IAPRTC-12's that the DIA authors left out.
_LISTS = ("ayushidutta/image-annot-quirks", "543a9e534808fdecb728c2e9e9797e0016db58f0")
_REMOVED = ("ManulGoyal/BTech-Project", "8c56c1053dc377bb63753a353b6d6fcd77e4689f")
_STEMS = {"espgame": "datasets/espgame/esp", "iaprtc12": "datasets/iaprtc12/iapr"}
# SHA-256 of the resulting names, one on a line.
CHECKSUMS = {
    ("espgame", "train"): "6ca9558c5702611ff46899bfc3fe1d2ea53ae53ce2867edb88a241238165dc6c",
    ("espgame", "test"): "816e2b75f86d8e460ab66a1941aab77dfdfda0d22bf9167248f9a8700940ac4e",
    ("iaprtc12", "train"): "37ad12a5509380d557c32668bc0fbf432382f7b36ccb29efde3a10fb1cfedab5",
    ("iaprtc12", "test"): "3be836e432dcb65ebce14c7c6d3872dc2644e7b5dc89c1b7067c656111a90c23",
}


def photo_rows(name: str, split: str, assets: Path | None = None) -> list[str]:
    """Paths such as `97/15097`, without their extension. The lists come from `assets`, if it has them."""
    wanted = [PinnedFile(*_LISTS, f"{_STEMS[name]}_{split}_list.txt")]
    wanted += [PinnedFile(*_REMOVED, f"data/iaprtc12/remove_images_{split}.csv")] * (name == "iaprtc12")
    files = [(assets and next(assets.rglob(Path(each.path).name), None)) or fetch(each) for each in wanted]
    with reading(files[-1], "a list of rows"):
        removed = {int(row) for file in files[1:] for row in read_text(file).split(",")}
    rows = [row for place, row in enumerate(read_text(files[0]).split()) if place not in removed]
    if hashlib.sha256("".join(f"{row}\n" for row in rows).encode()).hexdigest() != CHECKSUMS[name, split]:
        listed = " and ".join(map(str, files))
        raise InputError(
            f"{listed}: damaged or changed, as these are not the authors' rows; delete and retry"
        )
    return rows
