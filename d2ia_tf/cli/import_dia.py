"""d2ia import-dia FILE.mat --out=MODEL.keras [--assets=DIR|ZIP]

Turns weights that the DIA authors released, or that their code saved, into a tagger of features.
"""

from pathlib import Path
from types import SimpleNamespace

from absl import flags as absl_flags

from d2ia_tf.backbones.quiet import load_tensorflow
from d2ia_tf.cli import common_flags
from d2ia_tf.errors import InputError

TAKES_ARGUMENTS = True


def define(flags: absl_flags.FlagValues) -> None:
    common_flags.define_path(flags, "out", "the .keras file to write")
    common_flags.define_path(flags, "assets", "a folder or zip with the tags and paths, where FILE has none")


def run(options: SimpleNamespace, arguments: list[str]) -> None:
    from d2ia_tf.data.authors.dia_assets import load_dia_assets

    common_flags.require(options, "out")
    if len(arguments) != 1:
        raise InputError(
            "name one .mat file, as in `d2ia import-dia espgame_Theta_and_SP.mat --out=dia.keras`"
        )
    file = Path(arguments[0])
    assets = load_dia_assets(file, *filter(None, [options.assets]), features=False)
    if assets.kernel is None or assets.bias is None:
        raise InputError(f"{file}: holds no weights (Theta)")
    if not assets.vocabulary.vectors.any():
        raise InputError(
            f"{file}: holds no tag similarity (S); add S_psd_gloVe_{assets.name}.mat with --assets"
        )

    load_tensorflow()
    from d2ia_tf.models.scorer import linear_scorer
    from d2ia_tf.models.selectors import HeaviestDraws
    from d2ia_tf.models.tagger import Tagger

    about = {"method": "dia", "dataset": assets.name, "imported_from": file.name, "paper_features": True}
    scorer = linear_scorer(assets.kernel, assets.bias, "exp")
    Tagger(scorer, HeaviestDraws(assets.vocabulary), len(assets.kernel), about=about).save(options.out)
    print(options.out)
