"""Registering Swarm with the agent CLIs, taking it out again, and noticing when somebody else has."""

import shutil
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import NamedTuple

from swarm_orchestrator.base.directories import private_directory, state_directory
from swarm_orchestrator.base.errors import UsageError
from swarm_orchestrator.connectors.agent_settings.entries import Entry, State
from swarm_orchestrator.connectors.agent_settings.programs import AgentProgram, agent_programs

EMPTY_JSON = "{}\n"


class Step(NamedTuple):
    program: str
    what: str
    outcome: str
    file: str


class Coverage(NamedTuple):
    program: str
    is_whole: bool
    message: str
    fix: str | None = None


def install(names: Sequence[str], with_status_line: bool) -> list[Step]:
    """With no names, for each CLI that has been used or is on the PATH."""
    programs = _named(names) or [
        each for each in agent_programs() if each.directory.is_dir() or shutil.which(each.name)
    ]
    if not programs:
        raise UsageError("Found none of Claude Code, Codex and Gemini CLI. Name one: swarm hooks install claude")

    def add(entry: Entry, state: State, text: str) -> tuple[str, str]:
        if state == "absent":
            return entry.added_to(text), "added"
        if state == "outdated":
            return entry.added_to(entry.removed_from(text)), "updated"
        return text, "in place" if state == "present" else "yours kept"

    steps = _edit(programs, with_status_line, add)
    for program in programs:
        private_directory(_mark(program).parent)
        _mark(program).touch()
    return steps


def uninstall(names: Sequence[str]) -> list[Step]:
    def remove(entry: Entry, state: State, text: str) -> tuple[str, str]:
        return (entry.removed_from(text), "removed") if state in ("present", "outdated") else (text, "")

    programs = _named(names) or agent_programs()
    steps = _edit(programs, True, remove)
    for program in programs:
        _mark(program).unlink(missing_ok=True)
    return [step for step in steps if step.outcome]


def offers_a_status_line() -> bool:
    lines = [each.status_line for each in agent_programs() if each.status_line and _mark(each).exists()]
    return any(each.state(_read(each.file)) == "absent" for each in lines)


def coverage() -> Iterator[Coverage]:
    """For each CLI that has settings here, or had Swarm's hooks."""
    for program in agent_programs():
        if program.directory.is_dir() or _mark(program).exists():
            try:
                yield _coverage(program)
            except UsageError as error:
                yield Coverage(program.name, False, str(error))


def _coverage(program: AgentProgram) -> Coverage:
    lacks = []
    for entry in program.needed:
        with _naming(entry.file):
            state = entry.state(_read(entry.file))
        words = {
            "absent": "removed from" if _mark(program).exists() else "not in",
            "outdated": "incomplete, or for another installation of Swarm, in",
            "taken": "replaced by another program in",
        }
        lacks += [f"{entry.title} {words[state]} {entry.file}"] if state in words else []
    if lacks:
        return Coverage(program.name, False, "; ".join(lacks), f"swarm hooks install {program.name}")
    with _naming(program.directory):
        obstacle = program.obstacle()
    message = "hooks are registered, but do not run" if obstacle else "hooks and MCP server are registered"
    return Coverage(program.name, obstacle is None, message, obstacle)


def _named(names: Sequence[str]) -> list[AgentProgram]:
    return [each for each in agent_programs() if each.name in names]


def _mark(program: AgentProgram) -> Path:
    return state_directory() / "hooks" / program.name


def _edit(
    programs: Sequence[AgentProgram], with_status_line: bool, change: Callable[[Entry, State, str], tuple[str, str]]
) -> list[Step]:
    """Nothing is written unless every file could be edited."""
    texts, steps = dict[Path, str](), []
    for program in programs:
        for entry in [*program.needed, *([program.status_line] if program.status_line and with_status_line else [])]:
            with _naming(entry.file):
                text = texts[entry.file] if entry.file in texts else _read(entry.file)
                texts[entry.file], outcome = change(entry, entry.state(text), text)
                entry.state(texts[entry.file])
            steps.append(Step(program.name, entry.title, outcome, str(entry.file)))
    _write({file: text for file, text in texts.items() if text != _read(file)})
    return steps


@contextmanager
def _naming(file: Path) -> Iterator[None]:
    try:
        yield
    except (ValueError, TypeError, AttributeError) as error:
        raise UsageError(f"Swarm cannot make sense of {file}, and has changed nothing: {error}.") from None


def _read(file: Path) -> str:
    text = file.read_bytes().decode() if file.exists() else ""
    return EMPTY_JSON if file.suffix == ".json" and not text.strip() else text


def _write(texts: Mapping[Path, str]) -> None:
    """Each in one step, since an agent may be reading it, and through a link, since dotfiles often are one."""
    emptied = [file for file, text in texts.items() if text in ("", EMPTY_JSON) and not file.is_symlink()]
    staged: dict[Path, Path] = {}
    with ExitStack() as tidying:
        for file in (each for each in texts if each not in emptied):
            real = file.resolve()
            try:
                staged[real] = new = private_directory(real.parent) / f".{real.name}.swarm-new"
                new.touch(0o600)
                tidying.callback(new.unlink, missing_ok=True)
                new.write_bytes(texts[file].encode())
                if real.exists():
                    shutil.copymode(real, new)
            except OSError as error:
                raise UsageError(f"Swarm cannot write {real}, and has changed nothing: {error.strerror}.") from None
        for real, new in staged.items():
            new.replace(real)
    for file in emptied:
        file.unlink()
