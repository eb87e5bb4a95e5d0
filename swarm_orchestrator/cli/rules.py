"""`swarm rules`."""

import json
import sys
import time
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import click

from swarm_orchestrator.base.errors import UsageError
from swarm_orchestrator.cli.options import json_option, workspace_option
from swarm_orchestrator.cli.output import print_json

STYLES = {"allow": "dim", "rewrite": "", "ask": "yellow", "deny": "red"}
EXIT_CODES = {"allow": 0, "rewrite": 0, "deny": 1, "ask": 3}
WIDTH, SHOWN_CHANGES = 100, 50
everywhere_option = click.option("--everywhere", is_flag=True, help="Not only in the incident's repository.")


def _show(lines: Iterable[tuple[str, str]]) -> None:
    from swarm_orchestrator.cli.screen import Screen

    Screen(sys.stdout).show(lines)


def _print(schema: str, **fields: Any) -> None:
    print_json({"schema": f"swarm.{schema}/1", **fields})


def _short(text: str) -> str:
    return " ".join(text.split())[:WIDTH]


@click.group(invoke_without_command=True)
@click.pass_context
def rules(context: click.Context) -> None:
    """See and change what agents may do, and what was stopped."""
    if context.invoked_subcommand is None:
        context.invoke(list_rules, workspace=Path())


@rules.command("list")
@workspace_option
@json_option
def list_rules(workspace: Path, as_json: bool) -> None:
    """List the rules that hold here."""
    from swarm_orchestrator.operations import rules as operations

    rows, settings = operations.list_rules(workspace), operations.settings_at(workspace)
    general = {key: getattr(settings, key) for key in ("profile", "models", "judge_at_stop", "stop_refusals", "locked")}
    if as_json:
        return _print("rules", **general, rules=[row._asdict() for row in rows])
    width = max(len(row.id) for row in rows)
    for row in rows:
        source = row.source + ", locked" * row.is_locked
        _show([(f"{row.decision:<9}{row.id:<{width}}  {source:<15}{row.about}", STYLES[row.decision])])
    return _show([("", ""), *((f"{key} = {json.dumps(value)}", "") for key, value in general.items())])


@rules.command()
@click.argument("command", required=False)
@click.option("--read", type=Path, metavar="PATH", help="Check reading this path.")
@click.option("--write", type=Path, metavar="PATH", help="Check writing it.")
@click.option("--settings", type=Path, metavar="FILE", help="Use this in place of your rules.toml.")
@workspace_option
@json_option
def check(
    command: str | None, read: Path | None, write: Path | None, settings: Path | None, workspace: Path, as_json: bool
) -> int:
    """Say what the rules make of a command, without running it. Exits 1 for deny and 3 for ask."""
    from swarm_orchestrator.operations import rules as operations
    from swarm_orchestrator.rules.shell.touches import Touch
    from swarm_orchestrator.rules.terms import Action

    touches = [Touch("read", str((workspace / read).resolve()))] if read else []
    touches += [Touch("write", str((workspace / write).resolve()))] if write else []
    if command is None and not touches:
        raise UsageError("Give a command in quotes, or --read PATH or --write PATH.")
    decision = operations.check(Action("shell", command, touches), workspace, settings)
    if as_json:
        hits = [hit._asdict() for hit in decision.hits]
        _print("rules.check", decision=decision.outcome, rewritten=decision.rewritten, hits=hits)
    else:
        _show([(decision.outcome + f": {decision.rewritten}" * bool(decision.rewritten), STYLES[decision.outcome])])
        _show((f"  {hit.rule}, for {_short(hit.subject)}: {hit.reason}", "") for hit in decision.hits)
    return EXIT_CODES[decision.outcome]


@rules.command()
@click.option("--all", "everything", is_flag=True, help="The acknowledged ones too.")
@click.option("--limit", type=click.IntRange(1, 10**9), default=50, metavar="N", help="At most this many. Default: 50.")
@json_option
def incidents(everything: bool, limit: int, as_json: bool) -> None:
    """List what the rules stopped, questioned or changed."""
    from swarm_orchestrator.operations.rules import list_incidents
    from swarm_orchestrator.store.database import open_database

    with open_database() as database:
        found = list_incidents(database, not everything, limit=limit)
    if as_json:
        return _print("incidents", incidents=[each._asdict() for each in found])
    for each in reversed(found):
        when = time.strftime("%m-%d %H:%M", time.localtime(each.at))
        text = f"{each.id:>5}  {when}  {each.decision:<8}{each.rule:<24}{each.actor:<15} {_short(each.subject)}"
        _show([(text, "dim" if each.acknowledged else STYLES[each.decision])])
    return _show([("No incidents." if everything else "No open incidents.", "")] * (not found))


@rules.command()
@click.argument("ids", type=int, nargs=-1, metavar="[INCIDENT]...")
@click.option("--all", "everything", is_flag=True, help="Every open one.")
@click.option("--note", metavar="TEXT", help="Why, for the record.")
def ack(ids: tuple[int, ...], everything: bool, note: str | None) -> None:
    """Acknowledge incidents, which takes them off the list."""
    from swarm_orchestrator.operations import rules as operations
    from swarm_orchestrator.operations.callers import calling
    from swarm_orchestrator.store.database import open_database

    if bool(ids) == everything:
        raise UsageError("Name the incidents, or pass --all.")
    with open_database() as database:
        caller, chosen = calling(database), ids or [each.id for each in operations.list_incidents(database, limit=-1)]
        with database.transaction():
            for each in chosen:
                operations.acknowledge(database, caller, each, note)
    click.echo(f"Acknowledged {len(chosen)}.")


@rules.command()
@click.argument("incident", type=int)
@everywhere_option
@click.pass_context
def allow(context: click.Context, incident: int, everywhere: bool) -> None:
    """Make an exception for exactly what an incident matched."""
    context.invoke(add, incident=incident, decision="allow", everywhere=everywhere)


@rules.command()
@click.argument("incident", type=int)
@click.option("--decision", type=click.Choice(["allow", "ask", "deny"]), default="deny", help="Default: deny.")
@everywhere_option
def add(incident: int, decision: str, everywhere: bool) -> None:
    """Turn an incident into a rule of your own."""
    from swarm_orchestrator.operations.callers import calling
    from swarm_orchestrator.operations.rules import rule_from_incident
    from swarm_orchestrator.rules.sources import user_file
    from swarm_orchestrator.store.database import open_database

    with open_database() as database:
        text = rule_from_incident(database, calling(database), incident, decision, everywhere)
    _show([*((line, "dim") for line in text.split("\n")), (f"Added to {user_file()}.", "")])


@rules.command("dry-run")
@click.argument("settings", type=Path)
@click.option("--days", type=click.FloatRange(0), default=30, metavar="N", help="How far back. Default: 30.")
@json_option
def dry_run(settings: Path, days: float, as_json: bool) -> None:
    """Replay recorded tool calls with SETTINGS in place of your rules.toml, and show what would change."""
    from swarm_orchestrator.operations import rules as operations
    from swarm_orchestrator.store.database import open_database

    total, changes = 0, list[dict[str, Any]]()
    with open_database() as database:
        for event, action, now, then in operations.dry_run(database, settings, time.time() - days * 86_400):
            total += 1
            if (now.outcome, now.rewritten) != (then.outcome, then.rewritten):
                names = list(dict.fromkeys(hit.rule for hit in then.hits or now.hits))
                outcomes = {"from": now.outcome, "to": then.outcome}
                changes.append(
                    {"event": event.id, "actor": event.actor, "action": str(action), **outcomes, "rules": names}
                )
    if as_json:
        return _print("rules.dry-run", replayed=total, changes=changes)
    for each in changes[-SHOWN_CHANGES:]:
        _show(
            [
                (
                    f"{each['from']:>7} -> {each['to']:<8}{each['rules'][0]:<24}{_short(each['action'])}",
                    STYLES[each["to"]],
                )
            ]
        )
    return _show([(f"{len(changes)} of {total} recorded calls would be decided differently.", "")])
