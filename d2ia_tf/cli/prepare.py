"""d2ia prepare --tags=CSV (--features=FILE | --images=DIR) --out=FILE.h5
d2ia prepare --dataset=espgame|iaprtc12 --images=ARCHIVE|DIR --out=FILE.h5

Makes one file of features, labels, splits and vocabulary. With --images and no --tags, each photo's own
keywords are its tags. A keyword such as Animals|Cat brings its parents, and --hierarchy adds to those.
With both --features and --images, the photos serve only reports and `learn`.

The second form takes the public photos of one of the paper's data sets, with the authors' labels and paths.
"""

from pathlib import Path
from types import SimpleNamespace
from typing import TYPE_CHECKING

from absl import flags as absl_flags

from d2ia_tf.backbones.quiet import load_tensorflow
from d2ia_tf.cli import common_flags
from d2ia_tf.errors import InputError

if TYPE_CHECKING:
    from d2ia_tf.data.dataset import Dataset
    from d2ia_tf.data.prepare import Labelling


def define(flags: absl_flags.FlagValues) -> None:
    common_flags.define_path(
        flags, "tags", "CSV with image, tags (separated by ;) and optionally split, group, person"
    )
    common_flags.define_path(flags, "features", ".npy, .mat or delimited text, with a row for each of --tags")
    common_flags.define_path(flags, "images", "the folder of the photos")
    common_flags.define_path(
        flags, "hierarchy", "CSV with tag, relation (parent or synonym), other; or Lightroom's keyword list"
    )
    common_flags.define_path(
        flags, "embeddings", "GloVe text; by default tag vectors come from co-occurrence"
    )
    absl_flags.DEFINE_integer(
        "min-count", 0, "drop tags that fewer training images have", 0, flag_values=flags
    )
    absl_flags.DEFINE_string(
        "backbone", None, "a timm ResNet or SigLIP 2 on the Hugging Face hub, or its folder", flags
    )
    absl_flags.DEFINE_integer("image-size", None, "the side of the backbone's input", 32, 1024, flags)
    absl_flags.DEFINE_integer("width", 512, "the features to keep by PCA; 0 keeps all", 0, flag_values=flags)
    common_flags.define_path(
        flags, "cache", "where to keep the backbone's output; by default your user cache"
    )
    absl_flags.DEFINE_enum("dataset", None, ["espgame", "iaprtc12"], "one of the paper's data sets", flags)
    common_flags.define_path(flags, "assets", "a folder of the authors' files, instead of downloading them")
    common_flags.define_path(flags, "out", "the .h5 file to write")


def run(options: SimpleNamespace, arguments: list[str]) -> None:
    from d2ia_tf.data.photo_dataset import dataset_of_photos, with_photos
    from d2ia_tf.data.readers.features import read_features

    common_flags.require(options, "out", *["tags"] * bool(options.features and not options.dataset))
    if options.features is None and options.images is None:
        raise InputError("give --features or --images")
    if options.out.suffix.lower() not in (".h5", ".hdf5"):
        raise InputError(f"{options.out}: a data set's file name must end in .h5")
    labelling, photos = _of_the_paper(options) if options.dataset else (_labelling(options), options.images)
    if options.features:
        features = read_features(options.features)
        if len(features) != len(labelling.images):
            images = f"{options.tags} has {len(labelling.images):,} images"
            raise InputError(f"{options.features}: has {len(features):,} rows, and {images}")
        dataset = labelling.with_features(options.out.stem, features)
        dataset = with_photos(dataset, photos) if photos else dataset
    else:
        load_tensorflow()
        made_with = (options.backbone, options.image_size, options.width, options.cache)
        dataset = dataset_of_photos(options.out.stem, labelling, photos, *made_with)
    dataset.save(options.out)
    print(_summary(dataset, options.out))


def _labelling(options: SimpleNamespace) -> "Labelling":
    from d2ia_tf.data.photo_dataset import read_keyword_table
    from d2ia_tf.data.prepare import label_images
    from d2ia_tf.data.readers.tag_files import read_hierarchy, read_tags, tree_of

    if options.assets:
        raise InputError("--assets goes with --dataset")
    if options.tags:
        table = read_tags(options.tags)
        relations = tree_of(table, options.tags)
    else:
        table, relations = read_keyword_table(options.images)
    if options.hierarchy:
        relations |= read_hierarchy(options.hierarchy, {tag for row in table for tag in row.tags})
    return label_images(table, relations, options.embeddings, options.min_count)


def _of_the_paper(options: SimpleNamespace) -> tuple["Labelling", Path]:
    from d2ia_tf.data.authors.photos import papers_labelling, unpacked

    for name in ("tags", "features", "hierarchy", "embeddings", "min_count"):
        if getattr(options, name):
            raise InputError(
                f"--{name.replace('_', '-')} cannot go with --dataset, which takes only --images"
            )
    folder = unpacked(options.images, options.out.with_name(f"{options.out.stem}-photos"))
    return papers_labelling(options.dataset, folder, options.assets), folder


def _summary(dataset: "Dataset", path: Path) -> str:
    from d2ia_tf.data.dataset import SPLITS

    splits = ", ".join(f"{count:,} {name}" for name in SPLITS if (count := (dataset.splits == name).sum()))
    vocabulary = dataset.vocabulary
    return (
        f"{path}: {len(dataset):,} images ({splits}), {dataset.feature_count} features, "
        f"{len(vocabulary):,} tags, {len(vocabulary.hierarchy.paths):,} semantic paths"
    )
