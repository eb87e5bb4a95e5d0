"""`swarm status` and `swarm budget`."""

import sys
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING

import click

from swarm_orchestrator.base.money import dollars
from swarm_orchestrator.cli.options import json_option, only_workspace_option, project_named
from swarm_orchestrator.cli.output import print_json

if TYPE_CHECKING:
    from swarm_orchestrator.board.usage import Total
    from swarm_orchestrator.operations.fleet import Fleet, Member

Line = tuple[str, str]
STYLES = {"waiting": "bold yellow", "stuck": "magenta", "crashed": "red", "working": "green", "ended": "dim"}
HEADER = ("Name", "State", "Seen", "Project", "Model", "Context", "Cost", "Task")
MOST_ENDED = 5
NOBODY = (
    "No agent or run has been active in the last day.",
    '`swarm hooks install` watches the agents that you start, and `swarm "task"` starts a run.',
)
NO_BUDGET = "No budget is set. To set one in dollars, add this to {file}:"
EXAMPLE = ("[budget]", "daily = { warn = 10, ask = 20 }", "weekly = { stop = 100 }")


@click.command()
@only_workspace_option
@json_option
def status(workspace: Path | None, as_json: bool) -> None:
    """Every agent and run: who needs you, and what they cost."""
    from swarm_orchestrator.cli.screen import Screen
    from swarm_orchestrator.operations.fleet import snapshot
    from swarm_orchestrator.operations.metering import count_all_spend
    from swarm_orchestrator.store.database import open_database

    project = project_named(workspace)
    with open_database() as database:
        count_all_spend(database)
        fleet = snapshot(database, project)
    if as_json:
        print_json(fleet.document())
    else:
        Screen(sys.stdout).show([*_members(fleet), ("", ""), *_summary(fleet)])


def _members(fleet: "Fleet") -> Iterator[Line]:
    from swarm_orchestrator.cli.tables import aligned

    left_out = max(0, sum(each.is_past(fleet.at) for each in fleet.members) - MOST_ENDED)
    members = fleet.members[: len(fleet.members) - left_out]
    if not members:
        yield from ((line, "") for line in NOBODY)
        return
    rows = [HEADER, *(_row(each, fleet.at) for each in members)]
    header, *lines = aligned(rows, [title in ("Seen", "Context", "Cost") for title in HEADER], whole=1)
    yield header, "dim"
    for member, line in zip(members, lines, strict=True):
        yield line, STYLES.get(member.state, "")
        if words := [*filter(None, [member.detail, _next_step(member)])]:
            yield aligned([("", *words)], [False, False, True][: 1 + len(words)])[0], "dim"
    if left_out:
        yield "More have ended: see `swarm runs` and `swarm log`.", "dim"


def _row(member: "Member", now: float) -> tuple[str, ...]:
    from swarm_orchestrator.reports.feed import short_name
    from swarm_orchestrator.reports.tables import duration, shown

    share, quiet = member.context_share, now - member.last_active
    return (
        short_name(member.name),
        member.state,
        duration(round(quiet)).split()[0],
        Path(member.repository).name if member.repository else "-",
        member.model or "-",
        shown(share, "share") if share else shown(member.context_tokens, "tokens"),
        _cost(member.spent) if member.spent.calls else "-",
        f"#{member.task} " * bool(member.task) + member.title,
    )


def _next_step(member: "Member") -> str | None:
    if member.asks and member.state == "waiting":
        return f"(swarm answer {member.asks[0]})"
    return f"(swarm resume {member.session})" if member.can_resume else None


def _cost(total: "Total") -> str:
    return dollars(total.cost_micros) + "+" * (0 < total.unpriced_calls < total.calls)


def _summary(fleet: "Fleet") -> Iterator[Line]:
    from swarm_orchestrator.board.budgets import LEVELS
    from swarm_orchestrator.reports.words import counted

    unpriced = f" {counted(fleet.week.unpriced_calls, 'call')} had no known price." * bool(fleet.week.unpriced_calls)
    yield f"Spent {_cost(fleet.today)} today and {_cost(fleet.week)} this week.{unpriced}", ""
    if reached := [each for each in fleet.budgets if each.is_reached]:
        yield max(reached, key=lambda each: LEVELS.index(each.level)).message, "yellow"
    if fleet.budget_problem:
        yield fleet.budget_problem, "red"
    if fleet.open_asks:
        yield f"{counted(fleet.open_asks, 'item')} in your inbox: swarm inbox", "yellow"


@click.group(invoke_without_command=True)
@json_option
@click.pass_context
def budget(context: click.Context, as_json: bool) -> None:
    """Your daily and weekly budgets, and what is left of them."""
    if context.invoked_subcommand:
        return
    from swarm_orchestrator.base.directories import config_file
    from swarm_orchestrator.board.budgets import standings
    from swarm_orchestrator.cli.screen import Screen
    from swarm_orchestrator.cli.tables import aligned
    from swarm_orchestrator.operations.fleet import budget_document
    from swarm_orchestrator.operations.reporting import bring_up_to_date
    from swarm_orchestrator.store.database import open_database

    with open_database() as database:
        bring_up_to_date(database)
        found = standings(database)
    if as_json:
        print_json({"schema": "swarm.budgets/1", "budgets": list(map(budget_document, found))})
        return
    rows = [("Period", "Action", "Limit", "Spent", "Left", "")]
    for each in found:
        note = "allowed" if each.is_allowed else "reached" * each.is_reached
        rows.append(
            (each.period, each.level, dollars(each.limit_micros), _cost(each.spent), dollars(each.left_micros), note)
        )
    lines = aligned(rows, [False, False, True, True, True, False])
    lines += [each.message for each in found if each.is_reached and each.level != "warn"]
    absent = [NO_BUDGET.format(file=config_file()), "", *EXAMPLE]
    Screen(sys.stdout).show((line, "") for line in (lines if found else absent))


@budget.command()
@json_option
def allow(as_json: bool) -> None:
    """Let all agents go on past an `ask` limit until its day or week ends."""
    from swarm_orchestrator.board import budgets
    from swarm_orchestrator.operations.callers import calling, require_person
    from swarm_orchestrator.operations.fleet import budget_document
    from swarm_orchestrator.operations.reporting import bring_up_to_date
    from swarm_orchestrator.store.database import open_database

    with open_database() as database:
        require_person(calling(database), "allow spending past a budget")
        bring_up_to_date(database)
        allowed = budgets.allow(database)
        still = budgets.obstacle(database)
    if as_json:
        documents = [budget_document(each._replace(is_allowed=True)) for each in allowed]
        print_json({"schema": "swarm.budgets/1", "budgets": documents})
        return
    lines = [f"Agents may go past {dollars(each.limit_micros)} {budgets.PERIODS[each.period]}." for each in allowed]
    click.echo("\n".join([*(lines or ["No `ask` limit is holding anything up."]), *([still.message] if still else [])]))


@click.command()
@json_option
def statusline(as_json: bool) -> int:
    """One line for a status bar: spend, budget, and who is waiting.

    It reads Claude Code's status-line JSON on stdin, if there is any.
    """
    from swarm_orchestrator.cli.statusline import main

    return main(as_json)
