"""The folder of results: one Parquet file for each shard, all from one model and one set of options."""

import itertools
import posixpath
import re
import uuid
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import fsspec
import pyarrow as pa
import pyarrow.parquet as pq

from d2ia_tf.batch.shards import BACKBONE_NOTE, EMBEDDING, Shard
from d2ia_tf.errors import InputError, reading

RESULT_SCHEMA = (
    "key string, subsets array<array<string>>, scores map<string, double>, error string"  # Spark's
)
SCHEMA = pa.schema(
    {
        "key": pa.string(),
        "subsets": pa.list_(pa.list_(pa.string())),
        "scores": pa.map_(pa.string(), pa.float64()),
        "error": pa.string(),
    }
)
_JOB_NOTE, _SIZE_NOTE = b"d2ia.job", b"d2ia.shard_bytes"
_DRAFT = re.compile(r"\.(.+)\.[0-9a-f]{32}\.draft")
_ROWS_PER_GROUP, _EMBEDDINGS_PER_GROUP = 4096, 256
Row = dict[str, Any]


@dataclass(frozen=True)
class Results:
    url: str
    job: str  # a digest of the model and its options
    backbone: str | None = None  # its checksum, where the embeddings are kept

    def missing(self, shards: Sequence[Shard]) -> list[Shard]:
        """Those without a result. A folder that holds any other Parquet file is refused."""
        system, folder = fsspec.url_to_fs(self.url)
        system.makedirs(folder, exist_ok=True)
        sizes = {}
        for path in (path for path in system.ls(folder, detail=False) if path.endswith(".parquet")):
            with reading(path, "Parquet"), system.open(path) as file:
                notes = pq.read_schema(file).metadata or {}
            if _JOB_NOTE not in notes:
                raise InputError(f"{path}: is not a result of d2ia batch; choose another --out")
            if notes[_JOB_NOTE].decode() != self.job:
                raise InputError(
                    f"{path}: was tagged by another model or with other options; choose another --out"
                )
            sizes[posixpath.basename(path).removesuffix(".parquet")] = int(notes[_SIZE_NOTE])
        for shard in shards:
            if sizes.get(shard.name, shard.size) != shard.size:
                raise InputError(
                    f"{shard.url}: is not the shard that {shard.name}.parquet was made from; "
                    "delete that result, or choose another --out"
                )
        return [shard for shard in shards if shard.name not in sizes]

    def write(self, shard: Shard, rows: Iterable[Row]) -> None:
        """Whole or not at all. Two workers may write one result at once."""
        system, folder = fsspec.url_to_fs(self.url)
        schema, notes = SCHEMA, {_JOB_NOTE: self.job, _SIZE_NOTE: str(shard.size)}
        if self.backbone:
            schema, notes[BACKBONE_NOTE] = schema.append(pa.field(EMBEDDING, pa.binary())), self.backbone
        schema = schema.with_metadata(notes)
        draft = f"{folder}/.{shard.name}.{uuid.uuid4().hex}.draft"  # Spark and Arrow pass over hidden files.
        try:
            with system.open(draft, "wb") as file, pq.ParquetWriter(file, schema) as writer:
                for batch in batches_of(
                    rows, schema, _EMBEDDINGS_PER_GROUP if self.backbone else _ROWS_PER_GROUP
                ):
                    writer.write_batch(batch)
            system.mv(draft, f"{folder}/{shard.name}.parquet")
        finally:
            with suppress(FileNotFoundError):
                system.rm_file(draft)

    def clear_drafts(self, names: Iterable[str]) -> None:
        """Of killed workers. Those of other shards may belong to a run that is still going."""
        system, folder = fsspec.url_to_fs(self.url)
        system.invalidate_cache(folder)
        finished = set(names)
        for path in system.ls(folder, detail=False):
            if (draft := _DRAFT.fullmatch(posixpath.basename(path))) and draft[1] in finished:
                with suppress(FileNotFoundError):
                    system.rm_file(path)


def batches_of(
    rows: Iterable[Row], schema: pa.Schema = SCHEMA, size: int = _ROWS_PER_GROUP
) -> Iterator[pa.RecordBatch]:
    remaining = iter(rows)
    while group := list(itertools.islice(remaining, size)):
        yield pa.RecordBatch.from_pylist(group, schema)
