"""Finding WebDataset tars and Parquet files, and reading their images one at a time."""

import itertools
import posixpath
import tarfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import IO, Any, NamedTuple, Self

import fsspec
import pyarrow as pa
import pyarrow.parquet as pq

from d2ia_tf.errors import InputError, reading
from d2ia_tf.limits import MAX_SAMPLE_BYTES
from d2ia_tf.photos.kinds import PHOTO_SUFFIXES

EMBEDDING = "embedding"  # the column of a result that kept its embeddings
BACKBONE_NOTE = b"d2ia.backbone"
_SUFFIXES = (".tar", ".tar.gz", ".tgz", ".parquet")
_IMAGE_COLUMNS = ("image", "img", "jpg", "jpeg", "png", "webp", EMBEDDING)
_KEY_COLUMNS = ("key", "__key__", "id")
_ROWS_PER_READ = 32


class ShardError(InputError):
    """One shard cannot be read. The others are not affected."""


class Shard(NamedTuple):
    url: str
    name: str  # without its folder and suffix
    size: int


class Embedded(NamedTuple):
    packed: bytes
    backbone: str  # the checksum of the weights that made it


class Sample(NamedTuple):
    key: str
    content: bytes | Embedded | InputError


def find_shards(given: Iterable[str]) -> list[Shard]:
    """From files, folders and patterns, by path or fsspec URL."""
    shards: dict[str, Shard] = {}
    for shard in itertools.chain.from_iterable(map(_shards_at, given)):
        if (other := shards.setdefault(shard.name, shard)) != shard:
            raise InputError(
                f"{other.url} and {shard.url} would both give {shard.name}.parquet; tag them into two folders"
            )
    return list(shards.values())


def url_of(system: fsspec.AbstractFileSystem, path: str) -> str:
    """Names the same place on an executor, which has another working folder."""
    return path if "file" in system.protocol else system.unstrip_protocol(path)


def read_shard(shard: Shard, column: str | None = None) -> Iterator[Sample]:
    is_parquet = shard.url.lower().endswith(".parquet")
    with _reading(shard.url, "Parquet" if is_parquet else "a tar file"):
        system, path = fsspec.url_to_fs(shard.url)
        with system.open(path) as file:
            yield from _parquet_samples(file, column, shard.url) if is_parquet else _tar_samples(file)


def columns_of(schema: pa.Schema, column: str | None, source: str) -> tuple[str, str | None]:
    """The names of the images' column and of the keys', if there is one."""
    fitting = [field.name for field in schema if _holds_bytes(field.type)]
    usual = [name for name in _IMAGE_COLUMNS if name in fitting][:1]
    if len(chosen := (usual or fitting) if column is None else [column] * (column in fitting)) != 1:
        found = (
            f"choose one of {', '.join(fitting)} with --column"
            if fitting
            else f"it has {', '.join(schema.names)}"
        )
        raise InputError(
            f"{source}: has no {repr(column) if column else 'single'} column of image bytes; {found}"
        )
    return chosen[0], next((name for name in _KEY_COLUMNS if name in schema.names), None)


def samples_in(
    batches: Iterable[pa.RecordBatch], column: str | None, source: str, backbone: str = ""
) -> Iterator[Sample]:
    """A row without a key is known by its image's path, or else by its number."""
    numbers = itertools.count()
    for batch in batches:
        images, keys = columns_of(batch.schema, column, source)
        for row, number in zip(
            batch.select([images, *filter(None, [keys])]).to_pylist(), numbers, strict=False
        ):
            image = row[images] if isinstance(row[images], dict) else {"bytes": row[images]}
            key = next(each for each in (row.get(keys), image.get("path"), number) if each is not None)
            if not (content := image["bytes"]):
                content = InputError("the row holds no image")
            elif images == EMBEDDING:
                content = Embedded(content, backbone)
            yield Sample(str(key), content)


def _shards_at(url: str) -> list[Shard]:
    with reading(url, "a place with shards"):
        system, path = fsspec.url_to_fs(url)
        if system.isfile(path):
            if not _name_of(path):
                raise InputError(f"{url}: a shard's name must end in {', '.join(_SUFFIXES)}")
            found = {path: system.info(path)}
        else:
            found = (
                system.find(path, maxdepth=1, detail=True)
                if system.isdir(path)
                else system.glob(path, detail=True)
            )
        # The size of a link is that of its target, as in the cache of Hugging Face.
        sizes = {
            path: system.size(path) if info.get("islink") else info["size"]
            for path, info in found.items()
            if _name_of(path)
        }
    if not sizes:
        raise InputError(f"{url}: no such shard, and no folder with .tar or .parquet files")
    # img2dataset writes a Parquet file without images beside each tar.
    paths = (path for path in sorted(sizes) if f"{path.removesuffix('.parquet')}.tar" not in sizes)
    return [Shard(url_of(system, path), _name_of(path), sizes[path]) for path in paths]


def _name_of(path: str) -> str:
    name = posixpath.basename(path)
    suffixes = (suffix for suffix in _SUFFIXES if name.lower().endswith(suffix) and not name.startswith("."))
    return next((name[: -len(suffix)] for suffix in suffixes), "")


@contextmanager
def _reading(url: str, expected: str) -> Iterator[None]:
    try:
        with reading(url, expected):
            yield
    except InputError as error:
        raise ShardError(str(error)) from error


class _WholeHeader(tarfile.TarInfo):
    """`tarfile` takes a damaged or missing header for the end, and would drop the rest in silence."""

    @classmethod
    def fromtarfile(cls, archive: tarfile.TarFile) -> Self:
        try:
            return super().fromtarfile(archive)
        except tarfile.HeaderError as error:
            if isinstance(error, tarfile.EOFHeaderError):  # type: ignore[attr-defined]
                raise
            raise tarfile.ReadError(f"it is cut short or damaged at byte {archive.offset:,}") from error


def _tar_samples(file: IO[bytes]) -> Iterator[Sample]:
    """The files that share a name up to its first dot are one sample. `a.jpg` goes before `a.mask.png`."""
    with tarfile.open(fileobj=file, mode="r|*", tarinfo=_WholeHeader, errors="replace") as archive:
        files = (member for member in iter(archive.next, None) if member.isfile() and _key_of(member))
        for key, members in itertools.groupby(files, _key_of):
            content: bytes | InputError = InputError("the sample holds no image")
            fewest_dots = None
            for member in members:
                is_image, dots = (
                    posixpath.splitext(member.name)[1].lower() in PHOTO_SUFFIXES,
                    member.name.count("."),
                )
                if is_image and (fewest_dots is None or dots < fewest_dots):
                    content, fewest_dots = _content_of(archive, member), dots
            archive.members.clear()  # type: ignore[attr-defined]  # It would keep every header.
            yield Sample(key, content)


def _key_of(member: tarfile.TarInfo) -> str:
    """Empty for a hidden file, such as those that macOS adds."""
    folder, name = posixpath.split(posixpath.normpath(member.name))
    return (stem := name.partition(".")[0]) and posixpath.join(folder, stem)


def _content_of(archive: Any, member: tarfile.TarInfo) -> bytes | InputError:
    if member.size > MAX_SAMPLE_BYTES:
        return InputError(f"the image has {member.size:,} bytes, and the limit is {MAX_SAMPLE_BYTES:,}")
    return archive.extractfile(member).read()


def _parquet_samples(file: IO[bytes], column: str | None, url: str) -> Iterator[Sample]:
    # With a buffer and without reading ahead, a large row group is not held whole.
    table = pq.ParquetFile(file, buffer_size=2**20, pre_buffer=False)
    wanted = list(filter(None, columns_of(table.schema_arrow, column, url)))
    backbone = (table.schema_arrow.metadata or {}).get(BACKBONE_NOTE, b"").decode()
    return samples_in(
        table.iter_batches(_ROWS_PER_READ, columns=wanted, use_threads=False), column, url, backbone
    )


def _holds_bytes(kind: pa.DataType) -> bool:
    if pa.types.is_struct(kind):
        return "bytes" in kind.names and _holds_bytes(kind.field("bytes").type)
    return pa.types.is_binary(kind) or pa.types.is_large_binary(kind) or pa.types.is_binary_view(kind)
