"""What a person does with the rules: list and try them, and deal with incidents."""

from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import tomli_w

from swarm_orchestrator.base.checkouts import main_worktree, worktree_root
from swarm_orchestrator.base.directories import private_directory
from swarm_orchestrator.base.documents import read_toml
from swarm_orchestrator.base.errors import UsageError
from swarm_orchestrator.base.redaction import MARKER
from swarm_orchestrator.board import events, incidents
from swarm_orchestrator.board.incidents import Incident
from swarm_orchestrator.board.scrubbing import MAX_TEXT
from swarm_orchestrator.operations.callers import require_person
from swarm_orchestrator.rules.builtin import RULES
from swarm_orchestrator.rules.custom import pattern_for
from swarm_orchestrator.rules.deciding import decide
from swarm_orchestrator.rules.records import from_record
from swarm_orchestrator.rules.settings import Layer, RuleSettings
from swarm_orchestrator.rules.shell.calls import UNKNOWN
from swarm_orchestrator.rules.sources import load_rules, place_at, read, user_file
from swarm_orchestrator.rules.terms import Action, Decision, Place
from swarm_orchestrator.store.database import Database

PAGE = 5000


class RuleRow(NamedTuple):
    id: str
    decision: str
    source: str
    """`default`, `policy`, `user` or `repository`."""
    is_locked: bool
    about: str


class Replayed(NamedTuple):
    event: events.Event
    action: Action
    now: Decision
    then: Decision
    """Under the other settings."""


def settings_at(workspace: Path | None, instead_of_users: Path | None = None) -> RuleSettings:
    """Raises what a hook would only report."""
    if instead_of_users and not instead_of_users.is_file():
        raise UsageError(f"There is no file {instead_of_users}.")
    settings = load_rules(worktree_root(workspace) if workspace else None, instead_of_users)
    if settings.faults:
        raise UsageError(settings.faults[0].reason)
    return settings


def list_rules(workspace: Path | None = None) -> list[RuleRow]:
    settings = settings_at(workspace)
    rows = [
        RuleRow(name, decision, source, settings.is_locked(f"builtin.{name}"), RULES[name][1])
        for name, (decision, source) in settings.builtin.items()
    ]
    for rule in settings.custom:
        matches = " ".join(rule.command) or rule.tool or f"{rule.access} {rule.path}"
        about = matches + f" -> {rule.to}" * bool(rule.to) + f" (in {rule.repository})" * bool(rule.repository)
        rows.append(RuleRow(rule.id, rule.decision, rule.source, rule.source == "policy", about))
    return rows


def check(action: Action, workspace: Path, instead_of_users: Path | None = None) -> Decision:
    """Runs nothing and records nothing."""
    return decide(action, _place(workspace), settings_at(workspace, instead_of_users))


def _place(directory: Path) -> Place:
    directory = directory.resolve()
    return place_at(str(directory), str(worktree_root(directory) or directory), main_worktree(directory))


def list_incidents(
    database: Database, only_open: bool = True, repository: str | None = None, limit: int = 200
) -> list[Incident]:
    return incidents.listed(database, only_open, repository, limit)


def acknowledge(database: Database, caller: str, incident_id: int, note: str | None = None) -> Incident:
    require_person(caller, "acknowledge an incident")
    return incidents.acknowledge(database, incident_id, caller, note)


def rule_from_incident(
    database: Database, caller: str, incident_id: int, decision: str, everywhere: bool = False
) -> str:
    """Adds a rule for exactly what the incident matched, acknowledges it, and returns the rule's text.

    `decision` is allow, ask or deny. The rule holds in the incident's repository unless `everywhere`.
    """
    require_person(caller, "change the rules")
    incident = incidents.get(database, incident_id)
    key = {"command": "command", "tool": "tool", "read": "path", "write": "path"}.get(incident.kind)
    if key is None or MARKER in incident.subject or len(incident.subject) >= MAX_TEXT:
        raise UsageError(f"Incident {incident.id} holds no whole command or path. Write the rule in {user_file()}.")
    if decision == "allow":
        _require_liftable(incident)
    rule = {"id": f"incident-{incident.id}", "decision": decision, key: pattern_for(incident.kind, incident.subject)}
    rule |= {"access": incident.kind} if key == "path" else {}
    rule |= {"lifts": incident.rule} if decision == "allow" else {}
    rule |= {"repository": incident.repository} if incident.repository and not everywhere else {}
    text = add_rule(rule)
    incidents.acknowledge(database, incident.id, caller, f"Became the rule custom.{rule['id']}: {decision}.")
    return text


def _require_liftable(incident: Incident) -> None:
    settings = settings_at(Path(incident.repository) if incident.repository else None)
    sources = {name: source for name, (_, source) in settings.builtin.items() if source != "policy"}
    source = (sources | {rule.id: rule.source for rule in settings.custom}).get(incident.rule)
    if settings.is_locked("custom") or settings.is_locked(f"builtin.{incident.rule}") or source == "policy":
        raise UsageError(f"The organisation's policy has locked {incident.rule}, so no exception can be made to it.")
    if source == "repository":
        raise UsageError(f"{incident.rule} comes from the repository. Change it in its swarm.toml.")
    if UNKNOWN in incident.subject or _depends_on_its_input(incident):
        raise UsageError(f"What `{incident.subject}` does depends on its input, so an exception would cover too much.")
    if incident.rule.startswith("profile."):
        raise UsageError(f"A profile has no exceptions. Choose another in {user_file()}.")


def _depends_on_its_input(incident: Incident) -> bool:
    """As with a shell or a database client that was fed its commands."""
    if incident.rule not in ("download.run", "infrastructure.data", "credentials.print"):
        return False
    alone = decide(Action("shell", incident.subject), _place(Path(incident.repository or "/")), RuleSettings())
    return all(hit.rule != incident.rule for hit in alone.hits)


def add_rule(rule: dict[str, str]) -> str:
    """At the end of the user's file, which otherwise stays as it is."""
    file, text = user_file(), f"[[custom]]\n{tomli_w.dumps(rule)}"
    before = read(file)
    end = "\n" * bool(before) * (1 if before.endswith(b"\n") else 2) + text
    after = before + end.replace("\n", "\r\n" if b"\r\n" in before else "\n").encode()
    read_toml(before, str(file))
    try:
        values = read_toml(after, str(file))
    except UsageError:
        raise UsageError(f"The way {file} is written, no table can follow. Add this rule yourself:\n{text}") from None
    *earlier, added = RuleSettings().under(Layer("user", str(file), values)).custom
    if any(each.id == added.id for each in earlier):
        raise UsageError(f"{file} has a rule {added.id} already. Change it there.")
    private_directory(file.parent)
    with file.open("ab") as opened:
        opened.write(after[len(before) :])
    return text


def dry_run(database: Database, other: Path, since: float, repository: str | None = None) -> Iterator[Replayed]:
    """Each recorded tool call, under today's settings and with `other` in place of the user's file."""
    settings_at(None, other)
    known: dict[str, tuple[Place, RuleSettings, RuleSettings]] = {}
    last = 0
    while page := events.after(database, last, PAGE, kind="tool.asked", repository=repository):
        last = page[-1].id
        for event in (each for each in page if each.at >= since):
            directory = event.data.get("directory") or event.repository or "/"
            if directory not in known:
                place = _place(Path(directory))
                known[directory] = place, load_rules(Path(place.root)), load_rules(Path(place.root), other)
            place, ours, others = known[directory]
            action = from_record(event.data)
            yield Replayed(event, action, decide(action, place, ours), decide(action, place, others))
