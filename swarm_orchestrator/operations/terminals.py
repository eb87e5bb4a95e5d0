"""Managed terminals. Only a person may start, stop or type into one."""

import os
import shlex
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import psutil

from swarm_orchestrator.base.cancellation import Cancellation
from swarm_orchestrator.base.config import load_settings
from swarm_orchestrator.base.directories import config_file, expanded
from swarm_orchestrator.base.errors import UsageError
from swarm_orchestrator.base.redaction import Redactor
from swarm_orchestrator.board import agents, events
from swarm_orchestrator.operations.callers import calling, require_person
from swarm_orchestrator.store.database import open_database
from swarm_orchestrator.system.process import Command, run
from swarm_orchestrator.system.terminals import attachment, terminal
from swarm_orchestrator.system.terminals.attachment import Attachment as Attachment
from swarm_orchestrator.system.terminals.terminal import Terminal

NO_DAEMON, HELP_S = "--no-daemon", 10


@dataclass(frozen=True)
class TerminalInfo:
    name: str
    command: str
    directory: str
    group: str | None
    started: float
    status: terminal.Status
    exit_code: int | None
    agent: str | None
    """The one that hooks saw in it last."""


def listed() -> list[TerminalInfo]:
    """Oldest first."""
    return _described(terminal.all_terminals())


def named(name: str) -> TerminalInfo:
    return _described([terminal.named(name)])[0]


def of_group(group: str) -> list[TerminalInfo]:
    if found := [each for each in listed() if each.group == group]:
        return found
    raise UsageError(f"No terminal belongs to a group '{group}'. `swarm agent list` shows them all.")


def groups() -> dict[str, dict[str, str]]:
    """The user's groups: each member's command, by its name."""
    known = load_settings({}, None).groups
    return {group: {name: member.command for name, member in members.items()} for group, members in known.items()}


def screen(name: str) -> str:
    return Redactor.from_environment().scrub(terminal.named(name).screen())


def start(command: str | Sequence[str], directory: Path, name: str | None = None) -> TerminalInfo:
    """`command` is its words, or one line that is split as a shell would, with nothing expanded."""
    _require_a_person("start a terminal")
    argv = _words(command) if isinstance(command, str) else command
    return _noted("terminal.started", terminal.start(_self_contained(argv), expanded(directory), os.environ, name))


def start_group(group: str, directory: Path) -> list[TerminalInfo]:
    """Those of its members that are not running yet. If one of them could not start, none does."""
    _require_a_person("start a terminal")
    known = load_settings({}, None).groups
    if not known.get(group):
        others = f"Its groups are {', '.join(known)}." if known else f"Add [groups.{group}] to it."
        raise UsageError(f"{config_file()} has no group '{group}'. {others}")
    running = {each.name for each in terminal.all_terminals() if each.status == "running" and each.group == group}
    wanted = {
        name: (_words(member.command), expanded(directory) / expanded(member.directory))
        for role, member in known[group].items()
        if (name := f"{group}-{role}") not in running
    }
    for name, (argv, place) in wanted.items():
        terminal.check_startable(argv, place, name, os.environ)
    for name, (argv, place) in wanted.items():
        _noted("terminal.started", terminal.start(_self_contained(argv), place, os.environ, name, group))
    return of_group(group)


def stop(name: str) -> TerminalInfo:
    _require_a_person("stop a terminal")
    terminal.named(name).stop()
    return _noted("terminal.stopped", terminal.named(name))


def forget(name: str) -> None:
    """Take one that has ended off the list."""
    _require_a_person("remove a terminal")
    terminal.forget(name)


def send(name: str, text: str, enter: bool = True) -> None:
    """The text is not recorded: it may be a password."""
    _require_a_person("type into a terminal")
    found = terminal.named(name)
    found.send(text, enter)
    _noted("terminal.typed", found)


def attach(name: str, columns: int = terminal.COLUMNS, rows: int = terminal.ROWS) -> Attachment:
    _require_a_person("attach to a terminal")
    return Attachment(terminal.named(name), columns, rows)


def attach_here(name: str) -> int:
    _require_a_person("attach to a terminal")
    return attachment.attach_here(terminal.named(name))


def _require_a_person(action: str) -> None:
    """What is typed there passes for the person's word, and what is started there escapes an agent's rules."""
    line = {os.getpid(), os.getsid(0), *(each.pid for each in psutil.Process().parents())}
    inside = [each.name for each in terminal.all_terminals() if each.pid in line]
    if place := next(iter(inside), os.environ.get(terminal.VARIABLE)):
        raise UsageError(f"Only a person can {action}, and this runs inside the managed terminal {place}.")
    with open_database() as database:
        require_person(calling(database), action)


def _self_contained(argv: Sequence[str]) -> Sequence[str]:
    """Codex would work in a server that all its sessions share, which its hooks would place in the wrong terminal."""
    if not argv or Path(argv[0]).name != "codex" or any(each.startswith((NO_DAEMON, "--remote")) for each in argv):
        return argv
    described = run(Command([argv[0], "--help"], Path(), os.environ, timeout_s=HELP_S), Cancellation())
    return [argv[0], NO_DAEMON, *argv[1:]] if NO_DAEMON.encode() in described.output else argv


def _words(command: str) -> list[str]:
    try:
        return shlex.split(command)
    except ValueError as error:
        raise UsageError(f"The command cannot be split into words: {error}.") from None


def _noted(kind: str, found: Terminal) -> TerminalInfo:
    info = _described([found])[0]
    with open_database() as database:
        events.record(database, kind, {"terminal": info.name, "command": info.command}, actor=events.PERSON)
    return info


def _described(found: Sequence[Terminal]) -> list[TerminalInfo]:
    if not found:
        return []
    with open_database() as database:
        seen = agents.seen_since(database, min(each.started for each in found))
    scrub = Redactor.from_environment().scrub

    def described(it: Terminal) -> TerminalInfo:
        agent = next((each.name for each in seen if each.terminal == it.name and each.last_seen >= it.started), None)
        command = scrub(shlex.join(it.argv))
        return TerminalInfo(it.name, command, it.directory, it.group, it.started, it.status, it.exit_code, agent)

    return list(map(described, found))
