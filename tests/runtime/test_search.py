import json
import os
import shutil
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

import d2ia_tf
from d2ia_tf.backbones.feature_source import FeatureSource
from d2ia_tf.backbones.pretrained import SIGLIP2, find_pretrained
from d2ia_tf.backbones.siglip.backbone import SigLip
from d2ia_tf.backbones.tower import Tower
from d2ia_tf.runtime.search import Search
from tests.processes import without_tensorflow

IMAGES = Path(__file__).parents[2] / "docs" / "images"
TURNED = """<x:xmpmeta xmlns:x="adobe:ns:meta/"><rdf:RDF xmlns:rdf="http://www.w3.org/1999/02/22-rdf-syntax-ns#">
<rdf:Description rdf:about="" xmlns:tiff="http://ns.adobe.com/tiff/1.0/" tiff:Orientation="{}"/>
</rdf:RDF></x:xmpmeta>"""


@pytest.fixture
def find(d2ia, tiny_siglip, photos):
    def run(*arguments, status=0):
        result = d2ia("find", "photos", *arguments, f"--backbone={tiny_siglip}", "--format=jsonl")
        assert result.status == status, result.err
        return {Path(line["image"]).name: line["score"] for line in map(json.loads, result.out.splitlines())}

    return run


def test_scores_are_cosines_best_first_and_the_same_from_the_cache(find, tiny_siglip, photos):
    found = find("a cat")
    source = FeatureSource.of_regions(tiny_siglip)
    (phrase,) = source.embed_texts(["a cat"])
    cosines = {photo.name: row[:32] @ phrase for photo, row in source.features(photos)}
    assert found == pytest.approx(cosines, abs=1e-3) and list(found) == sorted(cosines, key=cosines.get)[::-1]
    assert list(find("A cat ", "--top=2").items()) == list(found.items())[:2]


def test_a_copy_is_most_like_a_photo_which_is_not_its_own_find(find, photos, tiny_siglip):
    shutil.copy(photos[2], photos[2].with_name("copy.png"))
    found = find(f"--like={photos[2]}", "--top=6")
    assert next(iter(found.items())) == ("copy.png", 1) and len(found) == 6 and "2.png" not in found
    matches = d2ia_tf.find(photos[0].parent, like=photos[2].read_bytes(), top=2, backbone=tiny_siglip)
    assert [Path(match["image"]).name for match in matches] == ["2.png", "copy.png"]


def test_edits_rotations_and_damage_are_noticed(find, photos):
    Image.open(photos[0]).rotate(180).save(photos[0].with_name("turned.png"))
    before = find("sky")
    shutil.copy(photos[1], photos[2])
    photos[3].write_bytes(b"damaged")
    for orientation, same_as in ((3, "turned.png"), (3, "turned.png"), (1, "0.png")):
        if not (sidecar := Path(f"{photos[0]}.xmp")).exists() or orientation == 1:
            sidecar.write_text(TURNED.format(orientation))
        after = find("sky", status=1)
        assert (after["0.png"], after["2.png"]) == (before[same_as], before["1.png"]) and "3.png" not in after
    assert before["0.png"] != before["turned.png"]


def test_a_search_of_what_is_cached_never_runs_the_tower(tiny_siglip, photos, monkeypatch):
    search = Search(FeatureSource.of_regions(tiny_siglip))
    list(search.scores(photos[:1], query := photos[0]))
    Image.fromarray(np.full((9, 9, 3), 77, np.uint8)).save(photos[1])
    monkeypatch.delattr(Tower, "__call__")
    assert dict(search.scores(photos[:2], query, embed_new=False)) == {photos[0]: pytest.approx(1, abs=1e-3)}


def test_new_phrases_and_photos_need_no_tensorflow(find, photos, tiny_siglip):
    find("converts the tower")
    odd = Path(os.fsdecode(os.fsencode(photos[0].parent) + b"/caf\xe9.png"))
    Image.new("RGB", (30, 20), (1, 2, 3)).save(odd)
    out = without_tensorflow("find", odd.parent, "ein Hund 犬", f"--backbone={tiny_siglip}", "--format=paths")
    assert sorted(out.splitlines()) == sorted(map(os.fsencode, [*photos, odd]))


def test_what_is_no_search_is_refused(refused, photos, tmp_path):
    (tmp_path / "empty").mkdir()
    assert "and then a phrase" in refused("find", "photos")
    assert "in quotes" in refused("find", "photos", "black", "dog")
    assert "either a phrase or --like" in refused("find", "photos", "dog", f"--like={photos[0]}")
    assert "is empty" in refused("find", "photos", " ")
    assert "gone: no such" in refused("find", "gone", "dog")
    assert "holds no photos" in refused("find", "empty", "dog")
    assert "gone.jpg: no such" in refused("find", "photos", "--like=gone.jpg")


def test_the_real_model_finds_by_a_phrase_in_any_language(siglip2):
    reference = {"a cat": "cat.jpg", "eine Katze": "cat.jpg", "un pavillon chinois": "pavilion.jpg"}
    for phrase, photo in reference.items():
        assert Path(d2ia_tf.find(IMAGES, phrase, backbone=siglip2)[0]["image"]).name == photo


def test_a_phrase_has_the_same_tokens_alone_as_among_others(siglip2):
    tower = SigLip(find_pretrained(SIGLIP2), None)._text_tower
    phrases = [
        "A puffin on  a cliff.",
        "Eisvogel, größer",
        "崖の上の猫 🐈",
        "x\0y <eos>\t𓀀",
        "aaaaaaaaaaaaaaaaa" * 9,
    ]
    alone = [tower._token_ids([phrase])[0].tolist() for phrase in phrases]
    assert "_whole_tokenizer" not in vars(tower) and alone == tower._token_ids(phrases).tolist()
