"""Runs one command in a cleared environment and measures it."""

import contextlib
import os
import resource
import select
import shlex
import signal
import subprocess
import sys
import tempfile
import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import psutil

from corpus.judges import INDEX_SETTINGS

CORES = sorted(os.sched_getaffinity(0))
LONGEST_RUN_SECONDS = 600.0
MEMORY_SAMPLE_SECONDS = 0.02

Command = Sequence[str | Path]


class BenchmarkError(Exception):
    """Something could not be measured."""


@dataclass(frozen=True)
class Timed:
    seconds: float
    code: int | None
    """None when it was stopped at its limit."""
    cpu_seconds: float
    """Of the whole machine: `wait4` misses what dies with a sandbox's PID namespace."""
    peak_mib: float
    """Of the first process alone."""
    stdout: str
    stderr: str

    @property
    def last_words(self) -> str:
        return " ".join((self.stdout[-400:] + " " + self.stderr[-400:]).split())


def cleared_environment(home: Path, *programs: Path) -> dict[str, str]:
    """Makes `home`. No virtual environment is active but for the directories in `programs`."""
    (home / "tmp").mkdir(parents=True, exist_ok=True)
    system = [each for each in os.get_exec_path() if not (Path(each).parent / "pyvenv.cfg").exists()]
    path = os.pathsep.join([*map(str, programs), *system])
    index = {name: value for name, value in os.environ.items() if name.upper().startswith(INDEX_SETTINGS)}
    return index | {"PATH": path, "HOME": str(home), "TMPDIR": str(home / "tmp"), "LANG": "C.UTF-8"}


def offline(*writable: Path, holds_a_sandbox: bool = False) -> Command:
    """A prefix that leaves a command its own loopback, a few places to write, and no process after it ends.

    Bubblewrap cannot start under a partly covered /proc, so a command that `holds_a_sandbox` sees every process.
    """
    binds = [word for each in writable for word in ("--bind", each, each)]
    processes = ("--bind", "/proc", "/proc") if holds_a_sandbox else ("--proc", "/proc", "--unshare-pid")
    return ["bwrap", "--ro-bind", "/", "/", "--dev", "/dev", *processes, *binds, "--unshare-net", "--die-with-parent"]


def timed(command: Command, cwd: Path, env: Mapping[str, str], limit: float = LONGEST_RUN_SECONDS) -> Timed:
    with tempfile.TemporaryFile() as stdout, tempfile.TemporaryFile() as stderr:
        busy_before, started = _busy_seconds(), time.monotonic()
        process = subprocess.Popen(
            command, cwd=cwd, env=env, stdin=subprocess.DEVNULL, stdout=stdout, stderr=stderr, process_group=0
        )
        try:
            ended, peak_mib = _watch(process.pid, started + limit)
            seconds, cpu_seconds = time.monotonic() - started, _busy_seconds() - busy_before
        finally:
            os.killpg(process.pid, signal.SIGKILL)
            code = process.wait()
        stdout.seek(0)
        stderr.seek(0)
        out, err = (each.read().decode(errors="replace") for each in (stdout, stderr))
    return Timed(seconds, code if ended else None, cpu_seconds, peak_mib, out, err)


def cpu_ms(command: str, cwd: Path | None = None) -> float:
    """Processor time of a program beside this Python, which other work disturbs less than it does the clock."""
    program, *words = shlex.split(command)
    before, nowhere = resource.getrusage(resource.RUSAGE_CHILDREN), subprocess.DEVNULL
    argv = [str(Path(sys.executable).with_name(program)), *words]
    subprocess.run(argv, cwd=cwd, stdin=nowhere, stdout=nowhere, stderr=nowhere, check=True)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return (after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime) * 1000


def busy_cores(seconds: float = 0.5) -> float:
    before = _busy_seconds()
    time.sleep(seconds)
    return (_busy_seconds() - before) / seconds


def _watch(pid: int, deadline: float) -> tuple[bool, float]:
    """Whether the process ended in time, and the last high-water mark of its memory. It is left unreaped."""
    peak_mib = 0.0
    with os.fdopen(os.pidfd_open(pid), "rb") as handle:
        while not select.select([handle], [], [], MEMORY_SAMPLE_SECONDS)[0]:
            with contextlib.suppress(OSError, IndexError):
                peak_mib = int(Path(f"/proc/{pid}/status").read_text().split("VmHWM:")[1].split()[0]) / 1024
            if time.monotonic() > deadline:
                return False, peak_mib
    return True, peak_mib


def _busy_seconds() -> float:
    cores = psutil.cpu_times(percpu=True)
    return sum(cores[each].user + cores[each].nice + cores[each].system for each in CORES)
