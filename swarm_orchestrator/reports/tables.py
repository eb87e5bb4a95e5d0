"""A report as plain values. The terminal, CSV, JSON and the charts all draw on one of these."""

import csv
import io
from collections.abc import Iterable, Iterator
from datetime import datetime, timedelta
from typing import Any, Literal, NamedTuple

from swarm_orchestrator.base.money import MICROS_PER_DOLLAR, dollars

Kind = Literal["text", "path", "day", "time", "count", "tokens", "money", "seconds", "share"]
"""A day is YYYY-MM-DD, a time is seconds since 1970, money is micro-dollars, and a share runs from 0 to 1."""
NUMERIC: tuple[Kind, ...] = ("count", "tokens", "money", "seconds", "share")
Cell = str | int | float | None
"""None is unknown, or does not apply."""
Row = tuple[Cell, ...]
FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")


class Column(NamedTuple):
    key: str
    title: str
    kind: Kind = "text"


def grouping_column(by: str) -> Column:
    return Column(by, by.capitalize(), "day" if by == "day" else "path" if by == "project" else "text")


class Table(NamedTuple):
    title: str
    columns: tuple[Column, ...]
    rows: list[Row]
    empty: str
    """What to say in place of no rows."""
    total: Row | None = None
    notes: tuple[str, ...] = ()
    chart: str | None = None
    """The key of the column that is worth drawing against the first."""

    def document(self) -> dict[str, Any]:
        keys = [column.key for column in self.columns]
        return {
            "schema": "swarm.table/1",
            "title": self.title,
            "columns": [column._asdict() for column in self.columns],
            "rows": [dict(zip(keys, row, strict=True)) for row in self.rows],
            "total": dict(zip(keys, self.total, strict=True)) if self.total else None,
            "notes": list(self.notes),
        }


class Scope(NamedTuple):
    days: int = 30
    """Today and the days before it."""
    repository: str | None = None

    @property
    def since(self) -> float:
        midnight = datetime.now().replace(hour=0, minute=0, second=0, microsecond=0)
        return (midnight - timedelta(self.days - 1)).timestamp()

    @property
    def period(self) -> str:
        return "today" if self.days == 1 else f"in the last {self.days:,} days"


def shown(cell: Cell, kind: Kind) -> str:
    """For a person to read."""
    if cell is None:
        return dollars(None) if kind == "money" else "-"
    if isinstance(cell, str):
        return cell
    match kind:
        case "money":
            return dollars(int(cell))
        case "time":
            return f"{datetime.fromtimestamp(cell):%Y-%m-%d %H:%M}"
        case "seconds":
            return duration(cell)
        case "share":
            return f"{cell:.0%}"
        case "tokens" if cell >= 10_000:
            return next(
                f"{cell / size:.1f}{unit}" for size, unit in ((1e9, "B"), (1e6, "M"), (1e3, "k")) if cell >= size
            )
    return f"{cell:,}"


def duration(seconds: float) -> str:
    if seconds < 10:
        return f"{max(0, seconds):.1f}s".replace(".0", "")
    minutes, hours, days = (int(seconds // size) for size in (60, 3600, 86_400))
    if days > 1:
        return f"{days}d {hours % 24}h"
    return (
        f"{hours}h {minutes % 60:02}m"
        if hours
        else f"{minutes}m {int(seconds % 60):02}s"
        if minutes
        else f"{seconds:.0f}s"
    )


def csv_lines(columns: tuple[Column, ...], rows: Iterable[Row]) -> Iterator[str]:
    """Money is in dollars and times are ISO 8601, as a spreadsheet wants them."""
    buffer = io.StringIO()
    writer = csv.writer(buffer)

    def line(cells: Iterable[Cell]) -> str:
        buffer.seek(0)
        buffer.truncate()
        writer.writerow(cells)
        return buffer.getvalue()

    yield line(column.key.replace("Micros", "Dollars") for column in columns)
    kinds = [column.kind for column in columns]
    for row in rows:
        yield line(map(_for_a_spreadsheet, row, kinds))


def camel_cased(fields: dict[str, Any]) -> dict[str, Any]:
    return {name[0] + name.title().replace("_", "")[1:]: value for name, value in fields.items()}


def _for_a_spreadsheet(cell: Cell, kind: Kind) -> Cell:
    if isinstance(cell, str):
        # A spreadsheet would run what an agent wrote as a formula.
        return "'" * cell.startswith(FORMULA_STARTS) + cell
    if cell is not None and kind == "time":
        return datetime.fromtimestamp(cell).astimezone().isoformat(timespec="milliseconds")
    return f"{cell / MICROS_PER_DOLLAR:.6f}" if cell is not None and kind == "money" else cell
