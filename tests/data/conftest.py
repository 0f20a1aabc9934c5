import io
import zipfile

import numpy as np
import pytest


@pytest.fixture
def data_zip(shared, released, tmp_path):
    """Makes the authors' data.zip at full size. Its features are simulated from the released weights."""

    def make(name, rows=None):
        assets, generator = released[name], np.random.default_rng(0)
        with zipfile.ZipFile(tmp_path / "data.zip", "w") as archive:
            for split, labels in (("train", assets.train_labels), ("test", assets.test_labels)):
                features = labels @ np.linalg.pinv(assets.kernel) * 4
                features += generator.normal(0, features.std() / 10, features.shape)
                text = io.StringIO()
                np.savetxt(text, features[:rows], "%.3g", ",")
                archive.writestr(f"data/{name}/{name}_data_vggf_pca_{split}.txt", text.getvalue())
            archive.writestr(f"__MACOSX/data/._{name}_SH_and_SP_structure.mat", "junk")
            archive.write(shared / f"data/dia/2017-07/{name}_Theta_and_SP.mat", f"{name}_Theta_and_SP.mat")
            for member in (shared / "data/dia/data_zip_members").glob(f"{name}/*"):
                archive.write(member, f"data/{name}/{member.name}")
        return tmp_path / "data.zip"

    return make
