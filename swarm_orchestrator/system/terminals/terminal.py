"""One managed terminal: its files, and what can be done to it. Looking at one starts no process."""

import json
import os
import re
import secrets
import shutil
import signal
import sys
import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

import psutil

from swarm_orchestrator.base.directories import private_directory
from swarm_orchestrator.base.errors import SwarmError, UsageError
from swarm_orchestrator.system.locks import is_locked, locked
from swarm_orchestrator.system.terminals import tmux
from swarm_orchestrator.system.terminals.environment import recalled, remembered

VARIABLE = "SWARM_TERMINAL"
NAME = re.compile(r"[A-Za-z0-9][A-Za-z0-9_-]{0,63}")
COLUMNS, ROWS = 120, 36
START_S, GRACE_S, POLL_S = 15, 5, 0.01
# Agent CLIs take an Enter that comes right after a paste for a part of it.
BEFORE_ENTER_S = 0.25
MAX_TEXT_CHARACTERS = 100_000
CONTROL_CHARACTER = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")
# They describe the starter's own terminal.
DROPPED_VARIABLES = ("TMUX", "TMUX_PANE", "TERM_PROGRAM", "TERM_PROGRAM_VERSION", "COLUMNS", "LINES")

Status = Literal["running", "exited", "stopped", "lost"]


@dataclass(frozen=True)
class Terminal:
    name: str
    argv: tuple[str, ...]
    directory: str
    started: float
    group: str | None
    status: Status
    """Lost: it ended with no word, as in a restart of the machine."""
    exit_code: int | None
    pid: int | None
    """Of the shell that keeps it, while it runs."""

    @property
    def files(self) -> Path:
        return tmux.directory() / self.name

    @property
    def target(self) -> str:
        """Without the sign, tmux would settle for a name that starts alike."""
        return f"={self.name}:"

    def screen(self) -> str:
        """What it shows, or showed last."""
        if self.status == "running":
            with suppress(SwarmError):
                return tmux.call("capture-pane", "-p", "-J", "-S", "-200", "-t", self.target)
        return (_text(self.files / "screen") or "").rstrip()

    def check_running(self) -> None:
        if self.status != "running":
            raise UsageError(f"Terminal {self.name} is not running. `swarm agent show {self.name}` says how it ended.")

    def is_read_by(self, pid: int) -> bool:
        """Is that process here, and awake? Once it has ended or is suspended, a shell may get what is typed."""
        with suppress(psutil.Error, OSError):
            is_awake = psutil.Process(pid).status() not in (psutil.STATUS_STOPPED, psutil.STATUS_ZOMBIE)
            return is_awake and os.getsid(pid) == self.pid
        return False

    def last_touched(self) -> float:
        """When a person last attached to it or pressed a key."""
        return float(tmux.call("display-message", "-p", "-t", self.target, "#{session_activity}") or 0)

    def send(self, text: str, enter: bool = True) -> None:
        """As a paste, so that no word of it is taken for the name of a key."""
        text = text.replace("\r\n", "\n")
        if found := CONTROL_CHARACTER.search(text):
            raise UsageError(f"The text holds the control character {found[0]!r}. Attach to press such keys.")
        if len(text) > MAX_TEXT_CHARACTERS:
            raise UsageError(f"The text is longer than the limit of {MAX_TEXT_CHARACTERS:,} characters.")
        self.check_running()
        with locked(self.files / "typing"):
            if text:
                self._paste(text, "-dp")
            if enter:
                time.sleep(BEFORE_ENTER_S if text else 0)
                self._paste("\r", "-d")

    def _paste(self, text: str, flags: str) -> None:
        buffer = f"swarm-{secrets.token_hex(4)}"
        paste = ("paste-buffer", flags, "-b", buffer, "-t", self.target)
        tmux.call("load-buffer", "-b", buffer, "-", ";", *paste, stdin=text.encode(errors="replace"))

    def stop(self) -> None:
        """As closing its window would. Whatever is left of it after a few seconds is killed."""
        self.check_running()
        (self.files / "stopped").touch()
        members = self._members()
        _signal(members, signal.SIGHUP, signal.SIGTERM, signal.SIGCONT)
        _wait_until(lambda: not any(map(_is_alive, members)), GRACE_S)
        _signal([*members, *self._members()], signal.SIGKILL)
        if not _wait_until(lambda: not is_locked(self.files / "lock"), GRACE_S):
            raise SwarmError(f"Terminal {self.name} has not stopped. `kill -9 {self.pid}` ends it.")

    def _members(self) -> list[psutil.Process]:
        """All but the keeper, which ends by itself."""
        members: set[psutil.Process] = set()
        for process in psutil.process_iter() if is_locked(self.files / "lock") else ():
            with suppress(psutil.Error, OSError):
                if process.pid == self.pid:
                    members.update(process.children(recursive=True))
                elif os.getsid(process.pid) == self.pid:
                    members.add(process)
        return [each for each in members if each.pid != os.getpid()]


def find(name: str) -> Terminal | None:
    files = tmux.directory() / name
    try:
        stored = json.loads(_text(files / "terminal.json") or "") if NAME.fullmatch(name) else None
    except ValueError:
        return None
    if stored is None:
        return None
    is_running, code = is_locked(files / "lock"), _number(files / "status")
    ending: Status = "stopped" if (files / "stopped").exists() else "lost" if code is None else "exited"
    facts = name, tuple(stored["argv"]), stored["directory"], stored["started"], stored["group"]
    return (
        Terminal(*facts, "running", None, _number(files / "pid"))
        if is_running
        else Terminal(*facts, ending, code, None)
    )


def named(name: str) -> Terminal:
    if terminal := find(name):
        return terminal
    raise UsageError(f"There is no terminal '{name}'. `swarm agent list` shows their names.")


def all_terminals() -> list[Terminal]:
    """Oldest first."""
    found = (find(path.parent.name) for path in tmux.directory().glob("*/terminal.json"))
    return sorted(filter(None, found), key=lambda each: each.started)


def check_startable(argv: Sequence[str], directory: Path, name: str | None, env: Mapping[str, str]) -> None:
    if name is not None and not NAME.fullmatch(name):
        raise UsageError(f"'{name}' cannot name a terminal. Use up to 64 letters, digits, hyphens and underscores.")
    if not argv or any("\0" in word for word in argv):
        raise UsageError("Name a command to start, such as claude, codex or gemini.")
    if not directory.is_dir():
        raise UsageError(f"{directory} is not a directory.")
    if not shutil.which(str(directory / argv[0]) if "/" in argv[0] else argv[0], path=env.get("PATH")):
        raise UsageError(f"{argv[0]} is not a program on the PATH. Install it, or give its path.")
    if name and (earlier := find(name)) and earlier.status == "running":
        raise UsageError(f"Terminal {name} is running already. Choose another name, or `swarm agent stop {name}`.")


def start(
    argv: Sequence[str], directory: Path, env: Mapping[str, str], name: str | None = None, group: str | None = None
) -> Terminal:
    """A terminal that has ended gives up its name to one that asks for it."""
    tmux.program()
    with locked(private_directory(tmux.directory()) / "start.lock"):
        check_startable(argv, directory, name, env)
        own = {key: value for key, value in env.items() if key not in DROPPED_VARIABLES}
        facts = {"argv": list(argv), "directory": str(directory.absolute()), "started": time.time(), "group": group}
        return _launch(name or _unused_name(Path(argv[0]).name), facts | remembered(own), argv, own)


def restart(ended: Terminal, argv: Sequence[str], env: Mapping[str, str]) -> Terminal:
    """With other arguments, in the environment that it had. Its credentials were not kept, and come from `env`."""
    with locked(tmux.directory() / "start.lock"):
        if named(ended.name) != ended:
            raise UsageError(f"Terminal {ended.name} has changed meanwhile.")
        facts = json.loads((ended.files / "terminal.json").read_bytes())
        own = recalled(facts, env)
        check_startable(argv, Path(ended.directory), ended.name, own)
        return _launch(ended.name, facts, argv, own)


def _launch(name: str, facts: Mapping[str, Any], argv: Sequence[str], env: Mapping[str, str]) -> Terminal:
    tmux.configure()
    files, directory = tmux.directory() / name, facts["directory"]
    if files.exists():
        _clear(name)
    launch = {"argv": list(argv), "directory": directory, "env": {**env, VARIABLE: name, "PWD": directory}}
    launch_file = private_directory(files) / "launch.json"
    try:
        launch_file.write_text(json.dumps(launch | {"tmux": tmux.program(), "socket": tmux.SOCKET}))
        launcher = sys.executable, "-IS", str(Path(__file__).with_name("launcher.py")), str(files)
        tmux.call("new-session", "-d", "-s", name, "-x", str(COLUMNS), "-y", str(ROWS), "--", *launcher)
        if not _wait_until(lambda: not launch_file.exists(), START_S):
            raise SwarmError(f"tmux did not start terminal {name} in {START_S} seconds. Try again.")
    except BaseException:
        _clear(name)
        raise
    (files / "terminal.json").write_text(json.dumps(facts))
    return named(name)


def forget(name: str) -> None:
    with locked(private_directory(tmux.directory()) / "start.lock"):
        if named(name).status == "running":
            raise UsageError(f"Terminal {name} is running. Stop it first.")
        _clear(name)


def _clear(name: str) -> None:
    with suppress(SwarmError):
        tmux.call("kill-session", "-t", f"={name}")
    shutil.rmtree(tmux.directory() / name, ignore_errors=True)


def _unused_name(program: str) -> str:
    stem, number = "-".join(re.findall(r"[A-Za-z0-9]+", program))[:40] or "terminal", 1
    while (tmux.directory() / f"{stem}-{number}").exists():
        number += 1
    return f"{stem}-{number}"


def _text(path: Path) -> str | None:
    try:
        return path.read_text(errors="replace")
    except (FileNotFoundError, NotADirectoryError):
        return None


def _number(path: Path) -> int | None:
    text = (_text(path) or "").strip()
    return int(text) if text.isdigit() else None


def _signal(processes: Sequence[psutil.Process], *numbers: int) -> None:
    for process in processes:
        with suppress(psutil.Error):
            for number in numbers:
                process.send_signal(number)


def _is_alive(process: psutil.Process) -> bool:
    with suppress(psutil.Error):
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    return False


def _wait_until(is_so: Callable[[], bool], seconds: float) -> bool:
    deadline = time.monotonic() + seconds
    while not is_so():
        if time.monotonic() > deadline:
            return False
        time.sleep(POLL_S)
    return True
