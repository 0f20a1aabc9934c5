"""d2ia hierarchy (--tags=CSV | --images=DIR) --out=CSV

Proposes parents and synonyms among your tags from WordNet, as a file to check, edit and give to `prepare`.
Your own tree comes first. Run it again for new tags: it keeps your edits.
"""

from types import SimpleNamespace

from absl import flags as absl_flags

from d2ia_tf.cli import common_flags
from d2ia_tf.errors import InputError


def define(flags: absl_flags.FlagValues) -> None:
    common_flags.define_path(flags, "tags", "CSV with image and tags (separated by ;)")
    common_flags.define_path(flags, "images", "a folder of photos, to read their keywords instead")
    common_flags.define_path(flags, "out", "the CSV file to write")
    absl_flags.DEFINE_boolean("overwrite", False, "replace --out, and so any edits made to it", flags)


def run(options: SimpleNamespace, arguments: list[str]) -> None:
    from d2ia_tf.data.photo_dataset import read_keyword_table
    from d2ia_tf.data.proposal import write_proposal
    from d2ia_tf.data.readers.tag_files import read_tags
    from d2ia_tf.semantics.wordnet import propose_hierarchy

    common_flags.require(options, "out")
    if (options.tags is None) == (options.images is None):
        raise InputError("give either --tags or --images")
    table = read_tags(options.tags) if options.tags else read_keyword_table(options.images)[0]
    # Test images name their tags, which must all be placed, but do not help to choose senses.
    seen = [row.tags for row in table if row.split != "test"]
    unseen = {tag for row in table for tag in row.tags}.difference(*seen)
    proposal = propose_hierarchy(seen + [(tag,) for tag in sorted(unseen)])
    kept = options.out.exists() and not options.overwrite
    photos = [options.images / row.image for row in table] if options.images else None
    rows = write_proposal(proposal, options.out, overwrite=options.overwrite, readable_as=photos)
    added = [relation for _, relation, _ in rows]
    counts = f"{added.count('parent')} parents and {added.count('synonym')} synonyms"
    print(f"{options.out}: {'kept its rows, and added ' if kept else ''}{counts}")
