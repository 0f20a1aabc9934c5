import json
import shutil

import hdf5storage
import numpy as np
import pytest
from scipy import io, sparse

from d2ia_tf import InputError, Tagger, load_dia_assets


@pytest.fixture
def dia(shared):
    return shared / "data" / "dia"


@pytest.mark.parametrize(
    ("name", "sizes"), [("espgame", (18689, 2081, 268, 106, 597)), ("iaprtc12", (17495, 1957, 291, 139, 536))]
)
def test_the_released_files_have_the_papers_sizes(released, dia, name, sizes):
    assets, vocabulary = released[name], released[name].vocabulary
    found = assets.train_labels, assets.test_labels, vocabulary, vocabulary.hierarchy.paths, assets.kernel
    assert tuple(map(len, found)) == sizes and assets.train_labels.dtype == bool


def test_weights_in_the_training_codes_layout_are_the_same(released, dia):
    saved = load_dia_assets(dia / "espgame_Theta.mat", dia / "2017-07")
    np.testing.assert_array_equal(saved.kernel, released["espgame"].kernel)
    np.testing.assert_array_equal(saved.bias, released["espgame"].bias)


def test_the_later_revision_is_used_only_when_it_is_alone(dia, caplog):
    later = load_dia_assets(dia / "data_zip_members")
    assert len(later.vocabulary.hierarchy.paths) == 138 and later.kernel is None
    with caplog.at_level("INFO", "d2ia_tf"):
        assert len(load_dia_assets(dia, name="iaprtc12").vocabulary.hierarchy.paths) == 139
    assert "not the other revision" in caplog.text


def test_a_v73_file_reads_like_the_v5_one(released, dia, tmp_path):
    def plain(value):
        if sparse.issparse(value):
            return value[:, :50].toarray()
        if value.dtype.names:
            return {name: plain(value[name].item()) for name in value.dtype.names}
        if value.dtype == object:
            cells = np.empty(value.shape, object)
            for place, cell in np.ndenumerate(value):
                cells[place] = plain(cell)
            return cells
        return str(value.item()) if value.dtype.kind == "U" and value.size == 1 else value

    variables = io.loadmat(dia / "2017-07" / "espgame_Theta_and_SP.mat")
    variables = {name: plain(value) for name, value in variables.items() if not name.startswith("__")}
    hdf5storage.savemat(tmp_path / "new.mat", variables, format="7.3", store_python_metadata=False)
    new, old = load_dia_assets(tmp_path / "new.mat"), released["espgame"]
    assert (new.vocabulary.tags, new.vocabulary.hierarchy) == (old.vocabulary.tags, old.vocabulary.hierarchy)
    np.testing.assert_array_equal(new.kernel, old.kernel)
    np.testing.assert_array_equal(new.test_labels[:50], old.test_labels[:50])


def test_import_dia_keeps_the_weights_and_will_not_guess_at_photos(released, dia, d2ia, refused, noise_photo):
    file = dia / "espgame_Theta.mat"
    assert "--assets" in refused("import-dia", file, "--out=dia.keras")
    assert d2ia("import-dia", file, f"--assets={dia / '2017-07'}", "--out=dia.keras").status == 0
    tagger, assets = Tagger.load("dia.keras"), released["espgame"]
    features = np.random.default_rng(0).normal(size=(2, 597)).astype("f4")
    np.testing.assert_allclose(tagger.scorer(features), features @ assets.kernel + assets.bias, atol=1e-4)
    with pytest.raises(InputError, match="did not release the PCA"):
        tagger.tag(noise_photo)


@pytest.mark.parametrize(
    ("name", "images", "paper_f1"), [("espgame", 2081, "33.61"), ("iaprtc12", 1957, "29.87")]
)
def test_reproduce_runs_at_full_size_and_warns_when_far_from_the_paper(
    data_zip, d2ia, tmp_path, name, images, paper_f1
):
    flags = f"--dataset={name}", f"--assets={data_zip(name)}", "--methods=dia", "--k=3", "--out=out"
    result = d2ia("reproduce", *flags)
    results = json.loads((tmp_path / "out/results.json").read_text())
    assert result.status == 0 and results["dataset"]["test_images"] == images
    assert results["scores"][0]["conflict_rate"] == 0 and results["scores"][0]["f1"] > 40
    assert paper_f1 in result.out and "released weights" in result.err and "Warning" in result.err


def test_bad_assets_are_named(dia, data_zip, refused, tmp_path):
    def reproduce(assets):
        return refused("reproduce", "--dataset=iaprtc12", f"--assets={assets}", "--out=out")

    released = dia / "2017-07" / "iaprtc12_Theta_and_SP.mat"
    (tmp_path / "cut.mat").write_bytes(released.read_bytes()[:100_000])
    shutil.copy(released, tmp_path / "not.zip")
    assert "absent.zip: no such file" in reproduce("absent.zip")
    assert "cut.mat: cannot be read as a MATLAB file" in reproduce("cut.mat")
    assert "not.zip: cannot be read as a zip file" in reproduce("not.zip")
    assert "lacks iaprtc12_data_vggf_pca_train.txt" in reproduce(released)
    with pytest.raises(InputError, match="train.txt: has 495 rows for 17,495 labelled images"):
        load_dia_assets(data_zip("iaprtc12", rows=495))
