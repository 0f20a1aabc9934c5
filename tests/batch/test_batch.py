from pathlib import Path

import fsspec
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import d2ia_tf
from d2ia_tf.backbones.cache import cache_folder
from tests.batch.shards import jpeg, rows_in, rows_of_tag, write_tar

IMAGES = {f"{number:03}": jpeg(number) for number in range(6)}
FILES = {f"{key}.jpg": image for key, image in IMAGES.items()}


@pytest.fixture
def batch(d2ia, model):
    return lambda *arguments: d2ia("batch", f"--model={model}", "--out=out", *arguments)


def test_the_rows_are_those_of_tag_and_a_bad_image_is_a_row(batch, tagger):
    files = {"._000.jpg": b"macOS", "./a/0.json": b"{}", "./a/0.seg.png": jpeg(9), "./a/0.jpg": jpeg(0)}
    files |= {"bad.jpg": jpeg(1)[:200], "text.txt": b"a caption", **FILES, "last.png": b""}
    write_tar(Path("in/0.tar"), files)
    pq.write_table(pa.table({"url": ["what img2dataset leaves beside a tar"]}), "in/0.parquet")
    result = batch("in", "--k=2")
    assert (result.status, "Images: 10, of which 3 unreadable" in result.out) == (0, True)
    rows = rows_in("out/0.parquet")
    assert [row["key"] for row in rows] == ["a/0", "bad", "text", *IMAGES, "last"]
    assert [row for row in rows if not row["error"]] == rows_of_tag(tagger, {"a/0": jpeg(0)} | IMAGES, k=2)
    assert len({str(row["scores"]) for row in rows}) > 3 and "no image" in rows[2]["error"]


def test_parquet_of_hugging_face_and_of_img2dataset(batch, tagger):
    Path("in").mkdir()
    structs = [{"bytes": image, "path": key} for key, image in IMAGES.items()]
    pq.write_table(pa.table({"label": range(6), "image": structs}), "in/hub.parquet", row_group_size=4)
    pq.write_table(pa.table({"key": [*IMAGES, "failed"], "jpg": [*IMAGES.values(), None]}), "in/web.parquet")
    pq.write_table(pa.table({"left": [jpeg(0)], "right": [jpeg(1)]}), "in/two.parquet")
    result = batch("in/*.parquet")
    assert result.status == 1 and "choose one of left, right with --column" in result.err
    assert rows_in("out/hub.parquet") == rows_in("out/web.parquet")[:-1] == rows_of_tag(tagger, IMAGES)
    assert batch("in/two.parquet", "--column=right", "--out=right").status == 0
    assert rows_in("right/two.parquet") == rows_of_tag(tagger, {"0": jpeg(1)})


@pytest.mark.parametrize("length", [0, 700, 1536, 1600])  # in a file, between two, and in a header
def test_a_cut_shard_is_named_and_a_second_run_does_only_that_one(batch, length):
    whole = write_tar(Path("in/a.tar"), dict.fromkeys(FILES, jpeg(0).ljust(1024)[:1024])).read_bytes()
    write_tar(Path("in/b.tar.gz"), FILES)
    Path("in/a.tar").write_bytes(whole[:length])
    result = batch("in")
    assert result.status == 1 and "a.tar: cannot be read" in result.err
    assert [path.name for path in Path("out").iterdir()] == ["b.parquet"]
    Path("in/a.tar").write_bytes(whole)
    Path(f"out/.a.{'0' * 32}.draft").touch()
    assert "1 tagged, 1 done before" in batch("in").out and len(list(Path("out").iterdir())) == 2


def test_results_are_never_mixed_or_overwritten(batch, refused, model):
    write_tar(Path("in/a.tar"), FILES)
    write_tar(Path("other/a.tar"), FILES | {"more.txt": bytes(20_000)})
    pq.write_table(pa.table({"url": ["kept"]}), "in/a.parquet")
    batch("in")
    for *arguments, message in [
        ("in", "--out=out", "--k=1", "another model or with other options"),
        ("in", "--out=in", "is not a result of d2ia batch"),
        ("other", "--out=out", "is not the shard that a.parquet"),
        ("in", "other", "--out=new", "would both give a.parquet"),
        ("missing.tar", "--out=new", "no such shard"),
    ]:
        assert message in refused("batch", f"--model={model}", *arguments)


def test_kept_embeddings_serve_new_words_and_the_cache_stays_empty(
    batch, d2ia, tiny_siglip, tmp_path, monkeypatch
):
    write_tar(Path("in/a.tar"), FILES | {"bad.jpg": b"?"})
    monkeypatch.setenv("D2IA_CACHE", str(tmp_path / "cache"))
    assert batch("in", "--embeddings").status == 0 and not list(cache_folder().rglob("*.sqlite"))
    words = d2ia_tf.tagger_from_words(["boat", "tree"], backbone=tiny_siglip)
    words.save("new.keras")
    for source, out in (("in", "direct"), ("out", "again")):
        d2ia_tf.tag_shards(source, out, "new.keras", all_scores=True)
    assert rows_in("again/a.parquet")[:-1] == rows_in("direct/a.parquet")[:-1]
    assert rows_in("again/a.parquet")[0]["scores"].keys() == {"boat", "tree"}


def test_shards_and_results_can_be_urls(tmp_path, model, tagger):
    memory, folder = fsspec.filesystem("memory"), f"memory://{tmp_path.name}"
    memory.pipe(f"{folder}/in/a.tar", write_tar(tmp_path / "a.tar", FILES).read_bytes())
    assert d2ia_tf.tag_shards(f"{folder}/in", f"{folder}/out", model).images == 6
    assert rows_in(memory.open(f"{folder}/out/a.parquet")) == rows_of_tag(tagger, IMAGES)
