"""Downloads the authors' files, which carry no licence and so are not shipped."""

import hashlib
import sys
from dataclasses import dataclass
from pathlib import Path

import pooch
import requests

from d2ia_tf.backbones.cache import cache_folder
from d2ia_tf.errors import InputError

HOST = "https://raw.githubusercontent.com"
_RETRIES = 2


@dataclass(frozen=True)
class PinnedFile:
    """A file on GitHub. `blob_id` is git's checksum of it; without one, its reader checks it."""

    repository: str
    commit: str
    path: str
    blob_id: str | None = None


_DIA_2017 = ("wubaoyuan/DIA", "858656ea6cfbcfc314072ff50b9e0a3fa80468d9")
_DIA_LATEST = ("wubaoyuan/DIA", "bd83564a08056cc823f63ffda2970e758224a8c1")
STRUCTURES = {
    "espgame": PinnedFile(*_DIA_2017, "espgame_Theta_and_SP.mat", "20deb3bd9e9d9d7df90e9864d9f28bcac61d99e8"),
    "iaprtc12": PinnedFile(
        *_DIA_2017, "iaprtc12_Theta_and_SP.mat", "87a097581b82016732402a98833f2b49eb737385"
    ),
}
FEATURES = PinnedFile(*_DIA_LATEST, "code/data.zip", "a91d0e2f43d0dbd1e8f3ba8da301e592a74eb62c")


def fetch(file: PinnedFile) -> Path:
    """Returns the file's path in the cache, after downloading it if it is missing or has changed."""
    target = cache_folder() / "dia" / Path(file.path).name
    url = f"{HOST}/{file.repository}/{file.commit}/{file.path}"
    if target.exists() and file.blob_id in (None, git_blob_id(target)):
        return target

    def download(url: str, draft: str, _: pooch.Pooch) -> None:
        pooch.HTTPDownloader(progressbar=sys.stderr.isatty())(url, draft, None)
        # pooch cannot check this itself, as git hashes a header with the content.
        if file.blob_id not in (None, found := git_blob_id(Path(draft))):
            raise InputError(f"{url}: arrived damaged or changed (blob id {found}, not {file.blob_id})")

    files = pooch.Pooch(target.parent, "", {target.name: None}, {target.name: url}, _RETRIES)
    try:
        target.parent.mkdir(parents=True, exist_ok=True)
        target.unlink(missing_ok=True)
        return Path(files.fetch(target.name, downloader=download))
    except requests.RequestException as error:
        cause = f"HTTP {error.response.status_code}" if error.response is not None else type(error).__name__
        raise InputError(
            f"cannot download {url} ({cause}); "
            "check the network, or fetch the files elsewhere and pass their folder as --assets"
        ) from error
    except OSError as error:
        raise InputError(
            f"{target}: cannot be written ({error.strerror or error}); D2IA_CACHE names another place"
        ) from error


def git_blob_id(path: Path) -> str:
    header = b"blob %d\0" % path.stat().st_size
    with path.open("rb") as file:
        return hashlib.file_digest(file, lambda: hashlib.sha1(header)).hexdigest()
