"""A sweep's one table."""

from d2ia_tf.research.reports.fields import Field, figure, gain_fields, table_of
from d2ia_tf.research.reports.findings import SUBSETS, Row, counted, describe
from d2ia_tf.research.reports.gains import has_intervals, too_few_note
from d2ia_tf.research.reports.paper import Results
from d2ia_tf.research.reports.table_formats import Column, Table

_INTERVAL_NOTE = "Intervals are paired 95% bootstrap intervals over the images; * marks one clear of zero."
_FLATTERY_NOTE = "The best was chosen on these images, which flatters it: report its score on the test split."


def sweep_table(results: Results) -> Table:
    sections: dict[str, list[Row]] = {}
    for trial in results["trials"]:
        scores = {f"{score['subset']}{score['k']}": score["f1"] for score in trial.get("scores", ())}
        sections.setdefault(trial["method"], []).append(trial | scores)
    best = results["trials"][results["best"]]
    sizes = sorted({score["k"] for score in best["scores"]})
    fields: list[Field] = [(Column("Settings"), _label)]
    for subset, name in SUBSETS.items():
        fields += [figure(counted(k, "tag"), f"{subset}{k}", group=name) for k in sizes]
    fields += [
        figure("Mean", "mean_f1"),
        *gain_fields(results, "Over the best", lambda t: t.get("versus_best")),
    ]
    notes = [
        f"Best: {best['method']} with {_label(best)}. {_FLATTERY_NOTE}",
        f"Semantic F1 in percent. {_INTERVAL_NOTE if has_intervals(results) else too_few_note(results)}",
    ]
    return table_of(f"Sweep on {describe(results).removesuffix('.')}", fields, sections, notes, best=["Mean"])


def _label(trial: Row) -> str:
    spelled = (
        f"{key}={str(v).lower() if isinstance(v, bool) else v}" for key, v in trial["settings"].items()
    )
    return (", ".join(spelled) or "no swept setting") + " (diverged)" * trial.get("diverged", False)
