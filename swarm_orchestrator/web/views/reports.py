"""The reports, each as a chart and a table that sorts."""

import math
from typing import Any, Literal

from starlette.responses import Response

from swarm_orchestrator.operations import reporting
from swarm_orchestrator.reports.tables import NUMERIC, Row, csv_lines
from swarm_orchestrator.store.database import Database
from swarm_orchestrator.web.frame import Frame
from swarm_orchestrator.web.pages import page

ROWS = 200
PERIODS = [(1, "Today"), (7, "7 days"), (30, "30 days"), (90, "90 days"), (365, "A year")]
ROUND_STEPS = (1, 1.2, 1.6, 2, 3, 4, 5, 6, 8, 10)


@page("/reports")
def reports(
    frame: Frame,
    database: Database,
    name: str = "spend",
    by: str | None = None,
    days: int = 30,
    sort: str | None = None,
    order: Literal["ascending", "descending"] = "descending",
) -> dict[str, Any]:
    table = reporting.report(database, name, by, days, frame.repository)
    keys, is_by_day = [each.key for each in table.columns], table.columns[0].kind == "day"
    sort = sort if sort in keys else keys[0] if is_by_day or name == "audit" else None
    rows = _sorted(table.rows, keys.index(sort), order == "descending") if sort else table.rows
    drawn = keys.index(table.chart) if table.chart and table.rows else None
    most = max(float(row[drawn] or 0) for row in table.rows) if drawn else 0
    return {
        "name": name,
        "by": by,
        "days": days,
        "sort": sort,
        "order": order,
        "table": table,
        "rows": rows[:ROWS],
        "drawn": drawn if most else None,
        "top": _rounded_up(most),
        "is_by_day": is_by_day,
        "reports": reporting.REPORTS,
        "periods": PERIODS,
        "numeric": NUMERIC,
    }


@page("/reports.csv")
def report_file(frame: Frame, database: Database, name: str, by: str | None = None, days: int = 30) -> Response:
    table = reporting.report(database, name, by, days, frame.repository)
    headers = {"Content-Disposition": f'attachment; filename="swarm-{name}.csv"'}
    return Response("".join(csv_lines(table.columns, table.rows)).encode(errors="replace"), 200, headers, "text/csv")


def _sorted(rows: list[Row], column: int, is_descending: bool) -> list[Row]:
    """What is unknown comes last, either way."""
    known: list[Any] = [row for row in rows if row[column] is not None]
    known.sort(key=lambda row: (isinstance(row[column], str), row[column]), reverse=is_descending)
    return known + [row for row in rows if row[column] is None]


def _rounded_up(most: float) -> float:
    size: float = 10 ** math.floor(math.log10(most)) if most > 0 else 1
    return next((step * size for step in ROUND_STEPS if step * size >= most), most)
