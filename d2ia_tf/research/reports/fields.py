"""From rows of results to a table: a field is a column, with the way to fill it from a row."""

from collections.abc import Callable, Collection, Mapping, Sequence

from d2ia_tf.research.reports.findings import Row
from d2ia_tf.research.reports.gains import Gain
from d2ia_tf.research.reports.paper import Results
from d2ia_tf.research.reports.table_formats import Best, Column, Section, Table

Field = tuple[Column, Callable[[Row], str]]
ABSENT = "-"


def figure(title: str, key: str, spec: str = ".1f", group: str = "") -> Field:
    return Column(title, group), lambda row: ABSENT if row.get(key) is None else format(row[key], spec)


def gain_fields(
    results: Results, group: str, stored: Callable[[Row], Row | None], digits: int = 1
) -> list[Field]:
    """The two columns of the paired gain that `stored` finds in a row."""

    def gain(row: Row) -> str:
        return Gain.of(results, found, digits).starred if (found := stored(row)) else ABSENT

    def interval(row: Row) -> str:
        return (Gain.of(results, found, digits).span if (found := stored(row)) else None) or ABSENT

    return [(Column("gain", group), gain), (Column("interval", group), interval)]


def table_of(
    title: str,
    fields: Sequence[Field],
    sections: Mapping[str, Sequence[Row]],
    notes: Sequence[str],
    best: Collection[str] = (),
) -> Table:
    """Leaves out the columns that no row fills, and marks each section's highest figure under `best`."""
    every_row = [row for rows in sections.values() for row in rows]
    name, *figures = fields
    filled = [name, *(field for field in figures if any(field[1](row) != ABSENT for row in every_row))]

    def section(heading: str, rows: Sequence[Row]) -> Section:
        columns = [[show(row) for row in rows] for _, show in filled]
        for (column, _), cells in zip(filled, columns, strict=True):
            figures = [cell for cell in cells if cell != ABSENT]
            if column.title in best and len(figures) > 1:
                highest = max(figures, key=float)
                cells[:] = [Best(cell) if cell == highest else cell for cell in cells]
        return Section(heading, list(zip(*columns, strict=True)))

    return Table(
        title, [column for column, _ in filled], [section(*item) for item in sections.items()], notes
    )
