"""Fetching the authors' files, which carry no licence and so are not shipped."""

import hashlib
import http.client
import urllib.request
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import platformdirs
from tqdm import tqdm

from d2ia_tf.errors import InputError
from d2ia_tf.files import whole_file

REPOSITORY = "https://raw.githubusercontent.com/wubaoyuan/DIA"
_TIMEOUT_SECONDS = 30


@dataclass(frozen=True)
class Blob:
    commit: str
    path: str
    blob_id: str


_RELEASE_2017 = "858656ea6cfbcfc314072ff50b9e0a3fa80468d9"
_DATA = Blob(
    "bd83564a08056cc823f63ffda2970e758224a8c1", "code/data.zip", "a91d0e2f43d0dbd1e8f3ba8da301e592a74eb62c"
)
BLOBS = {
    "espgame": (
        Blob(_RELEASE_2017, "espgame_Theta_and_SP.mat", "20deb3bd9e9d9d7df90e9864d9f28bcac61d99e8"),
        _DATA,
    ),
    "iaprtc12": (
        Blob(_RELEASE_2017, "iaprtc12_Theta_and_SP.mat", "87a097581b82016732402a98833f2b49eb737385"),
        _DATA,
    ),
}


def fetch_assets(name: str) -> list[Path]:
    """The files of one data set, downloaded once into the user's cache."""
    cache = platformdirs.user_cache_path("d2ia-tf") / "dia"
    return [_fetch(blob, cache / Path(blob.path).name) for blob in BLOBS[name]]


def git_blob_id(path: Path) -> str:
    header = b"blob %d\0" % path.stat().st_size
    with path.open("rb") as file:
        return hashlib.file_digest(file, lambda: hashlib.sha1(header)).hexdigest()


def _fetch(blob: Blob, target: Path) -> Path:
    if target.exists() and git_blob_id(target) == blob.blob_id:
        return target
    url = f"{REPOSITORY}/{blob.commit}/{blob.path}"
    with whole_file(target) as draft:
        with draft.open("wb") as file:
            file.writelines(_chunks(url, target.name))
        if (found := git_blob_id(draft)) != blob.blob_id:
            raise InputError(f"{url}: arrived damaged or changed (blob id {found}, not {blob.blob_id})")
    return target


def _chunks(url: str, name: str) -> Iterator[bytes]:
    try:
        with (
            urllib.request.urlopen(url, timeout=_TIMEOUT_SECONDS) as response,
            tqdm(desc=name, total=response.length, unit="B", unit_scale=True, disable=None) as progress,
        ):
            while chunk := response.read(2**20):
                progress.update(len(chunk))
                yield chunk
    except (OSError, http.client.HTTPException) as error:
        raise InputError(
            f"cannot download {url} ({getattr(error, 'reason', error)}); "
            "check the network, or fetch the files elsewhere and pass their folder as --assets"
        ) from error
