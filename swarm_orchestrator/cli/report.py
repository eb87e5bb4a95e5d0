"""`swarm report`: one result in a format for CI, or a report across runs and agents."""

import json
import sys
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING

import click

from swarm_orchestrator.base.errors import UsageError
from swarm_orchestrator.cli.bundles import signer_option
from swarm_orchestrator.cli.options import json_option, only_workspace_option, project_named
from swarm_orchestrator.cli.output import print_json, reader_may_leave

if TYPE_CHECKING:
    from swarm_orchestrator.reports.tables import Row

NAMES = ("spend", "gates", "waiting", "outcomes", "audit")
RESULT_FORMATS = ("markdown", "sarif", "junit", "annotations", "code-quality")
TABLE_FORMATS = ("table", "csv", "json", "jsonl")
USUAL_DAYS = 30


@click.command()
@click.argument("name", required=False, type=click.Path(), metavar="[REPORT|BUNDLE|RUN]")
@click.option("--by", metavar="WHAT", help="What a report's rows are. Default: the first that is listed for it.")
@click.option("--days", type=int, metavar="N", help=f"How far back a report goes. Default: {USUAL_DAYS}.")
@click.option(
    "--format",
    "form",
    type=click.Choice(RESULT_FORMATS + TABLE_FORMATS),
    metavar="FORMAT",
    help=f"For a result: {', '.join(RESULT_FORMATS)}. For a report: {', '.join(TABLE_FORMATS)}. Default: the first.",
)
@click.option("--reimport", is_flag=True, help="Read every transcript again, and price the calls that had no price.")
@signer_option
@only_workspace_option
@json_option
def report(
    name: str | None,
    by: str | None,
    days: int | None,
    form: str | None,
    reimport: bool,
    signers: tuple[str, ...],
    workspace: Path | None,
    as_json: bool,
) -> None:
    """Report on spend, gates and outcomes, or print a result for CI.

    \b
      spend     tokens and dollars, by day, project, model, task, agent or program
      gates     failures and flakiness, by gate or test
      waiting   time spent waiting on a person, by day, project, agent or kind
      outcomes  what was merged or reverted, by change, project, model or verdict
      audit     every recorded event

    With a bundle or a run, it prints that result as Markdown, SARIF, JUnit or annotations: by default, that of the
    latest run here. It exits 0 whatever the verdict: to gate on one, use `swarm verify`.
    """
    if name in NAMES:
        if form in RESULT_FORMATS or signers:
            raise UsageError(f"That option is for one result. For a bundle called {name}, write ./{name}.")
        if as_json and form not in (None, "json"):
            raise UsageError(f"Pass --json or --format {form}, not both.")
        form = "json" if as_json else form or "table"
        _print_report(str(name), by, USUAL_DAYS if days is None else days, form, reimport, project_named(workspace))
    elif by or days is not None or reimport or as_json or form in TABLE_FORMATS:
        raise UsageError(f"That option is for a report. Name one of these: {', '.join(NAMES)}.")
    else:
        _print_result(name, form or "markdown", signers, workspace or Path())


def _print_result(name: str | None, form: str, signers: tuple[str, ...], workspace: Path) -> None:
    from swarm_orchestrator.operations.review import find_bundle, verified, well_formed
    from swarm_orchestrator.reports import ci_formats
    from swarm_orchestrator.reports.markdown import markdown

    try:
        bundle = find_bundle(name, workspace)
    except UsageError as error:
        raise UsageError(f"{error} The reports across runs are {', '.join(NAMES)}.") from None
    checked = verified(bundle, signers)
    if checked.signer != "trusted":
        click.echo(f"swarm: warning: nobody has vouched for {checked.fingerprint}. Pass --signer.", err=True)
    with well_formed():
        text = (
            markdown(checked) if form == "markdown" else getattr(ci_formats, form.replace("-", "_"))(checked.assessment)
        )
    click.echo(text.encode(), nl=False)


def _print_report(name: str, by: str | None, days: int, form: str, reimport: bool, project: str | None) -> None:
    from swarm_orchestrator.cli.screen import Screen
    from swarm_orchestrator.cli.tables import table_lines
    from swarm_orchestrator.operations import reporting
    from swarm_orchestrator.reports.tables import csv_lines
    from swarm_orchestrator.store.database import open_database

    reporting.check_request(name, by, days)
    with open_database() as database:
        if name == "spend" or reimport:
            reporting.bring_up_to_date(database, afresh=reimport)
        table = reporting.report(database, name, by, days, project)
        rows = reporting.audit_rows(database, days, project) if name == "audit" else table.rows
        keys = [column.key for column in table.columns]
        if form == "table":
            Screen(sys.stdout).show(table_lines(table))
        elif form == "csv":
            _write(csv_lines(table.columns, rows))
        elif name == "audit":
            lines = _event_lines(keys, rows)
            _write(_in_a_document(lines) if form == "json" else (f"{line}\n" for line in lines))
        elif form == "json":
            print_json(table.document())
        else:
            _write(f"{json.dumps(row)}\n" for row in table.document()["rows"])


def _event_lines(keys: list[str], rows: "Iterable[Row]") -> Iterator[str]:
    """An event's data is JSON already, and there may be millions."""
    for row in rows:
        yield f'{json.dumps(dict(zip(keys[:-1], row, strict=False)))[:-1]}, "data": {row[-1]}}}'


def _in_a_document(lines: Iterable[str]) -> Iterator[str]:
    yield '{"schema": "swarm.events/1", "events": ['
    yield from (f"{',' * bool(number)}\n{line}" for number, line in enumerate(lines))
    yield "\n]}\n"


def _write(parts: Iterable[str]) -> None:
    from swarm_verify import printable

    safe = (printable(part, keep="\r\n") for part in parts) if sys.stdout.isatty() else parts
    with reader_may_leave(sys.stdout):
        sys.stdout.buffer.writelines(part.encode(errors="replace") for part in safe)
        sys.stdout.buffer.flush()
