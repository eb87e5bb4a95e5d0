"""A table as lines for a terminal."""

import shutil
import sys
from collections.abc import Iterator, Sequence
from pathlib import Path
from unicodedata import east_asian_width

from swarm_orchestrator.reports.tables import NUMERIC, Cell, Kind, Table, shown
from swarm_verify import printable

Line = tuple[str, str]
GAP, NARROWEST, BAR_WIDTH = "  ", 12, 20


def room() -> int | None:
    """Only a terminal has a width. In a pipe nothing is cut."""
    return shutil.get_terminal_size().columns if sys.stdout.isatty() else None


def short_path(path: str) -> str:
    home = f"{Path.home()}/"
    return f"~/{path.removeprefix(home)}" if path.startswith(home) else path


def table_lines(table: Table) -> Iterator[Line]:
    if not table.rows:
        yield table.empty, ""
        return
    kinds = [column.kind for column in table.columns]
    rows = [list(map(_text, row, kinds)) for row in (*table.rows, *filter(None, [table.total]))]
    header, *body = aligned([[each.title for each in table.columns], *rows], [kind in NUMERIC for kind in kinds])
    yield from ((table.title, "bold"), (header, "dim"))
    bars = _bars(table, min(BAR_WIDTH, (room() or 0) - _width(header) - len(GAP)))
    yield from ((f"{line}{GAP}{bar}".rstrip(), "") for line, bar in zip(body, bars, strict=False))
    yield from ((line, "bold") for line in body[len(table.rows) :])
    yield from ((note, "dim") for note in table.notes)


def aligned(rows: Sequence[Sequence[str]], to_the_right: Sequence[bool], whole: int = 0) -> list[str]:
    """The widest columns of text, but for the first `whole`, give way until the lines fit."""
    cells = [[printable(" ".join(cell.split())) for cell in row] for row in rows]
    widths, most = [max(map(_width, column)) for column in zip(*cells, strict=True)], room()
    texts = [index for index, is_number in enumerate(to_the_right) if not is_number and index >= whole]
    if most:
        widths = [min(width, most) for width in widths]
        while texts and sum(widths) + len(GAP) * (len(widths) - 1) > most:
            if widths[widest := max(texts, key=widths.__getitem__)] <= NARROWEST:
                break
            widths[widest] -= 1
    return [GAP.join(map(_fitted, row, widths, to_the_right)).rstrip() for row in cells]


def _text(cell: Cell, kind: Kind) -> str:
    return short_path(shown(cell, kind)) if kind == "path" else shown(cell, kind)


def _bars(table: Table, width: int) -> list[str]:
    keys = [column.key for column in table.columns]
    if table.chart != keys[-1] or width < 1 or len(table.rows) < 2 or sys.stdout.encoding.lower() != "utf-8":
        return [""] * len(table.rows)
    values = [float(row[-1] or 0) for row in table.rows]
    most = max(values) or 1
    return ["▇" * round(width * value / most) for value in values]


def _width(text: str) -> int:
    return len(text) + (0 if text.isascii() else sum(east_asian_width(each) in "WF" for each in text))


def _fitted(text: str, width: int, to_the_right: bool) -> str:
    if _width(text) > width:
        # The end of a path says more than its start.
        step = -1 if text.startswith(("/", "~/")) else 1
        kept = text[::step][:width]
        while _width(kept) > width - 2:
            kept = kept[:-1]
        text = f"{kept}.."[::step]
    padding = " " * (width - _width(text))
    return padding + text if to_the_right else text + padding
