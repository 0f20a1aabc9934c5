"""Tables 1 and 2 of the D²IA-GAN paper (Wu et al., CVPR 2018), as printed."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

Results = Mapping[str, Any]  # what results.json holds

TOLERANCE = 2.0  # points; sampling noise alone is about 0.3
COPIED_MARK = "†"
COPIED_NOTE = (
    f"{COPIED_MARK} The DIA ensemble row of the paper's Table 1 is a copy of Table 2's (IAPRTC-12), "
    "so it is no target for ESP Game."
)


@dataclass(frozen=True)
class PaperRow:
    method: str
    subset: str
    k: int
    precision: float
    recall: float
    f1: float
    copied: bool


@dataclass(frozen=True)
class PaperTable:
    number: int
    rows: tuple[PaperRow, ...]


# Precision, recall and F1 in percent, with 3 tags and then with 5.
_Printed = dict[tuple[str, str], tuple[tuple[float, float, float], ...]]
_ESP_GAME: _Printed = {
    ("single", "leml-dpp"): ((34.64, 25.21, 27.76), (29.24, 35.05, 30.29)),
    ("single", "mlmg-dpp"): ((37.18, 27.71, 30.05), (33.85, 38.91, 34.30)),
    ("single", "dia"): ((41.44, 31.00, 33.61), (34.99, 40.92, 35.78)),
    ("single", "d2ia"): ((42.96, 32.34, 34.93), (35.04, 41.50, 36.06)),
    ("ensemble", "leml-dpp"): ((34.62, 38.09, 34.32), (29.04, 46.61, 34.02)),
    ("ensemble", "mlmg-dpp"): ((30.44, 34.88, 30.70), (28.99, 43.46, 33.05)),
    ("ensemble", "dia"): ((35.73, 33.53, 32.39), (32.62, 40.86, 34.31)),
    ("ensemble", "d2ia"): ((36.73, 42.44, 36.71), (31.28, 48.74, 35.82)),
}
_IAPRTC_12: _Printed = {
    ("single", "leml-dpp"): ((41.42, 24.39, 29.00), (37.06, 32.86, 32.98)),
    ("single", "mlmg-dpp"): ((40.93, 24.29, 28.61), (37.06, 33.68, 33.29)),
    ("single", "dia"): ((42.65, 25.07, 29.87), (37.83, 34.62, 34.11)),
    ("single", "d2ia"): ((43.57, 26.22, 31.04), (37.31, 35.35, 34.41)),
    ("ensemble", "leml-dpp"): ((35.22, 32.75, 31.86), (32.28, 39.89, 33.74)),
    ("ensemble", "mlmg-dpp"): ((33.71, 32.00, 30.64), (31.91, 40.11, 33.49)),
    ("ensemble", "dia"): ((35.73, 33.53, 32.39), (32.62, 40.86, 34.31)),
    ("ensemble", "d2ia"): ((35.49, 39.06, 34.44), (32.50, 44.98, 35.34)),
}


def _table(number: int, printed: _Printed, copied: tuple[str, str] | None = None) -> PaperTable:
    rows = (
        PaperRow(method, subset, k, *figures, copied=(subset, method) == copied)
        for (subset, method), sizes in printed.items()
        for k, figures in zip((3, 5), sizes, strict=True)
    )
    return PaperTable(number, tuple(rows))


PAPER_TABLES = {
    "espgame": _table(1, _ESP_GAME, copied=("ensemble", "dia")),
    "iaprtc12": _table(2, _IAPRTC_12),
}


def paper_table(results: Results) -> PaperTable | None:
    """The paper's table for the very images that `results` were measured on, if it has one."""
    dataset = results["dataset"]
    if dataset["synthetic"] or results["split"] != "test":
        return None
    return PAPER_TABLES.get(dataset["paper_name"])


def our_row(results: Results, printed: PaperRow) -> Mapping[str, Any] | None:
    wanted = (printed.method, printed.subset, printed.k)
    return next(
        (row for row in results["scores"] if (row["method"], row["subset"], row["k"]) == wanted), None
    )


def released_weights_warnings(results: Results) -> list[str]:
    """The released weights made the paper's DIA rows, so a wide gap points at the features or the labels."""
    table = paper_table(results)
    if table is None:
        return []
    warnings = []
    for printed in table.rows:
        ours = our_row(results, printed)
        if ours is None or (printed.method, printed.subset) != ("dia", "single"):
            continue
        gaps = [
            f"{name} {ours[key]:.2f} against {getattr(printed, key):.2f}"
            for name, key in (("precision", "precision"), ("recall", "recall"), ("F1", "f1"))
            if abs(ours[key] - getattr(printed, key)) > TOLERANCE
        ]
        if gaps:
            warnings.append(
                f"With {printed.k} tags the released DIA weights land more than {TOLERANCE:g} points from "
                f"the paper's Table {table.number}: {', '.join(gaps)}. "
                "Check that the features are the authors' own, in their order."
            )
    return warnings
