import io
import tarfile

import numpy as np
import pyarrow.parquet as pq
from PIL import Image


def jpeg(seed):
    pixels = np.random.default_rng(seed).integers(0, 256, (4, 4, 3), np.uint8)
    Image.fromarray(pixels).resize((48, 32)).save(file := io.BytesIO(), "JPEG")
    return file.getvalue()


def write_tar(path, files):
    path.parent.mkdir(exist_ok=True)
    with tarfile.open(path, "w:gz" if path.suffix == ".gz" else "w") as archive:
        for name, content in files.items():
            (member := tarfile.TarInfo(name)).size = len(content)
            archive.addfile(member, io.BytesIO(content))
    return path


def rows_in(path):
    rows = pq.read_table(path).to_pylist()
    return [row | {"scores": row["scores"] and dict(row["scores"])} for row in rows]


def rows_of_tag(tagger, images, **options):
    """What `tag` says of these images, by their keys."""
    records = zip(images, tagger.tag(list(images.values()), **options), strict=True)
    return [
        {"key": key, "subsets": its["subsets"], "scores": its["scores"], "error": None}
        for key, its in records
    ]
