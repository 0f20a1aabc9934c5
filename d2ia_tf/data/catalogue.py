"""Opens the data set that `--dataset` names."""

from pathlib import Path

import numpy as np
from scipy import sparse

from d2ia_tf.data.authors import download
from d2ia_tf.data.authors.dia_assets import DiaAssets, load_dia_assets
from d2ia_tf.data.dataset import Dataset
from d2ia_tf.data.demo import demo_dataset
from d2ia_tf.errors import InputError
from d2ia_tf.files import PathLike


def open_dataset(name: str, assets: PathLike | None = None) -> Dataset:
    """`demo`, `espgame`, `iaprtc12` or an HDF5 file. Without `assets`, the paper's two are downloaded."""
    if name in download.STRUCTURES:
        paths = (
            [assets]
            if assets
            else [download.fetch(download.STRUCTURES[name]), download.fetch(download.FEATURES)]
        )
        return _paper_dataset(load_dia_assets(*paths, name=name), paths[-1])
    if assets:
        raise InputError(f"--assets goes with --dataset={' or '.join(download.STRUCTURES)}, not with {name}")
    if name == "demo":
        return demo_dataset()
    if not (path := Path(name).expanduser()).exists():
        raise InputError(f"{name}: no such file; --dataset is demo, espgame, iaprtc12 or a prepared .h5 file")
    return Dataset.load(path)


def _paper_dataset(assets: DiaAssets, source: PathLike) -> Dataset:
    name = assets.name
    if assets.train_features is None or assets.test_features is None:
        raise InputError(
            f"{source}: lacks {name}_data_vggf_pca_train.txt or _test.txt, which are in the authors' data.zip"
        )
    if not assets.vocabulary.vectors.any():
        raise InputError(
            f"{source}: lacks the tag similarity, S_psd_gloVe_{name}.mat or {name}_Theta_and_SP.mat"
        )
    sizes = {"train": len(assets.train_labels), "test": len(assets.test_labels)}
    return Dataset(
        name=name,
        vocabulary=assets.vocabulary,
        features=np.vstack([assets.train_features, assets.test_features]),
        labels=sparse.csr_array(np.vstack([assets.train_labels, assets.test_labels])),
        raw_labels=None,
        splits=np.repeat(list(sizes), list(sizes.values())),
        images=tuple(f"{split}-{row + 1}" for split, size in sizes.items() for row in range(size)),
        groups=np.arange(sum(sizes.values())),
        paper_name=name,
        released_weights=None
        if assets.kernel is None or assets.bias is None
        else (assets.kernel, assets.bias),
    )
