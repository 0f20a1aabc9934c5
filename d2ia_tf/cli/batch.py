"""d2ia batch SHARD... --out=DIR [--spark=MASTER] [--model=MODEL.keras | --words=FILE|a,b,c]

Tags WebDataset tars and Parquet files, given as files, folders or patterns, by path or fsspec URL.
Writes DIR/NAME.parquet for each that has none yet. Exits with 1 if it had to skip some shards.
"""

from types import SimpleNamespace

from absl import flags as absl_flags

from d2ia_tf.cli import common_flags, tagger_flags
from d2ia_tf.errors import InputError
from d2ia_tf.runtime.records import Request

TAKES_ARGUMENTS = True


def define(flags: absl_flags.FlagValues) -> None:
    absl_flags.DEFINE_string("out", None, "the folder of results, by path or fsspec URL", flags)
    master = "run on this Spark master, such as local[4]; submit leaves it to spark-submit"
    absl_flags.DEFINE_string("spark", None, master, flags)
    absl_flags.DEFINE_boolean("embeddings", False, "keep them, so that new words need no second pass", flags)
    absl_flags.DEFINE_string("column", None, "a Parquet file's column of images, if it has several", flags)
    tagger_flags.define(flags)
    tagger_flags.define_precision(flags)


def run(options: SimpleNamespace, arguments: list[str]) -> int:
    from d2ia_tf.batch.running import job_of, run_job

    common_flags.require(options, "out")
    if not arguments:
        raise InputError("name the shards: .tar or .parquet files, or their folder")
    job = job_of(tagger_flags.chosen_tagger(options), Request.of(vars(options)), options.column)
    done = run_job(job, arguments, options.out, options.spark, options.embeddings)
    print(
        f"Shards: {done.tagged:,} tagged, {done.skipped:,} done before, {len(done.bad_shards):,} unreadable. "
        f"Images: {done.images:,}, of which {done.bad_images:,} unreadable."
    )
    return 1 if done.bad_shards else 0
