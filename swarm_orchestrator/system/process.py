"""The only process runner: every command is bounded, cancellable, and leaves nothing running."""

import os
import selectors
import subprocess
import threading
import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, field
from io import FileIO
from pathlib import Path
from typing import Literal

from swarm_orchestrator.base.cancellation import Cancellation
from swarm_orchestrator.system.process_output import HeadAndTail, Lines
from swarm_orchestrator.system.process_tree import MARKER_VARIABLE, ProcessTree

CHANNEL_VARIABLE = "SWARM_CHANNEL_FD"
CANNOT_START = 127
POLL_S = 0.05
# A runner writes a few bytes for each test, and waking for each costs more than reading it.
GATHER_S, SMALL_READ_BYTES = 0.01, 8192
CHUNK_BYTES = 65536

Ending = Literal["exited", "timeout", "memory", "processes", "output", "stopped"]


@dataclass(frozen=True)
class Command:
    argv: Sequence[str]
    cwd: Path
    env: Mapping[str, str] = field(default_factory=dict)
    """The whole environment. The runner adds only SWARM_COMMAND_ID and, with `on_channel`, SWARM_CHANNEL_FD."""
    stdin: bytes = b""
    timeout_s: float = 600
    max_output_bytes: int = 1_000_000
    on_channel: Callable[[bytes], None] | None = None
    """Gets each complete line written to the descriptor in SWARM_CHANNEL_FD, without its newline."""
    should_stop: Callable[[], bool] | None = None
    pass_fds: tuple[int, ...] = ()
    """Descriptors that the program inherits. They do not cross into a sandbox."""


@dataclass(frozen=True)
class Completed:
    exit_code: int
    """As a shell reports it: 128 + n after signal n, and 127 if the program could not start."""
    output: bytes
    ending: Ending
    seconds: float
    truncated: bool


@dataclass(frozen=True)
class Limits:
    """Past any of these, the command is ended. Each covers the whole process tree."""

    memory_bytes: int = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE") // 2
    processes: int = 1024
    written_bytes: int = 256_000_000


DEFAULT_LIMITS = Limits()


def run(command: Command, cancellation: Cancellation, limits: Limits = DEFAULT_LIMITS) -> Completed:
    """Run `command` to its end. Callbacks are called on the calling thread."""
    cancellation.check()
    started = time.monotonic()
    tree = ProcessTree()
    with ExitStack() as resources:
        pipes = _Pipes(command, limits, resources)
        try:
            child = pipes.start(tree.marker)
        except (OSError, ValueError) as error:
            return not_started(command, _reason(error, command), time.monotonic() - started)
        try:
            tree.lead_by(child.pid)
            pipes.wake_on_exit(child)
            ending = _supervise(command, pipes, tree, limits, cancellation)
        finally:
            tree.kill()
        pipes.drain()
        status = child.wait()
    return Completed(
        exit_code=status if status >= 0 else 128 - status,
        output=pipes.output.contents(),
        ending="output" if ending == "exited" and pipes.flooded else ending,
        seconds=time.monotonic() - started,
        truncated=pipes.output.truncated,
    )


def not_started(command: Command, reason: str, seconds: float) -> Completed:
    message = f"Cannot start {command.argv[0]}: {reason}\n"
    return Completed(CANNOT_START, message.encode(errors="replace"), "exited", seconds, truncated=False)


def _reason(error: OSError | ValueError, command: Command) -> str:
    if isinstance(error, OSError) and error.strerror:
        return f"{command.cwd}: {error.strerror}" if error.filename == command.cwd else error.strerror
    return str(error)


def _supervise(
    command: Command, pipes: "_Pipes", tree: ProcessTree, limits: Limits, cancellation: Cancellation
) -> Ending:
    deadline = time.monotonic() + command.timeout_s
    while True:
        pipes.pump(until=min(deadline, time.monotonic() + POLL_S))
        cancellation.check()
        if pipes.child_exited:
            return "exited"
        if pipes.flooded:
            return "output"
        if time.monotonic() >= deadline:
            return "timeout"
        if command.should_stop and command.should_stop():
            return "stopped"
        tree.refresh()
        if len(tree) > limits.processes:
            return "processes"
        if tree.has_captured_more_than(limits.written_bytes):
            return "output"
        if tree.uses_more_than(limits.memory_bytes):
            return "memory"


class _Pipes:
    """Starts the child, and moves bytes to and from it without ever blocking on it."""

    def __init__(self, command: Command, limits: Limits, resources: ExitStack) -> None:
        self.output = HeadAndTail(command.max_output_bytes)
        self.child_exited = False
        self._exited = threading.Event()
        self._command = command
        self._resources = resources
        self._selector = resources.enter_context(selectors.DefaultSelector())
        self._channel = Lines(command.on_channel) if command.on_channel else None
        self._bytes_left = max(limits.written_bytes, command.max_output_bytes)
        self._unsent = memoryview(command.stdin)

    @property
    def flooded(self) -> bool:
        return self._bytes_left < 0 or (self._channel is not None and self._channel.overflowed)

    def start(self, marker: str) -> subprocess.Popen[bytes]:
        command = self._command
        env = {**command.env, MARKER_VARIABLE: marker}
        pass_fds = command.pass_fds
        with ExitStack() as child_ends:
            if self._channel:
                channel = child_ends.enter_context(self._pipe_into(self._channel.add)).fileno()
                env[CHANNEL_VARIABLE] = str(channel)
                pass_fds += (channel,)
            return subprocess.Popen(
                command.argv,
                cwd=command.cwd,
                env=env,
                stdin=child_ends.enter_context(self._input_pipe()) if command.stdin else subprocess.DEVNULL,
                stdout=child_ends.enter_context(self._pipe_into(self.output.add)),
                stderr=subprocess.STDOUT,
                pass_fds=pass_fds,
                start_new_session=True,
            )

    def wake_on_exit(self, child: subprocess.Popen[bytes]) -> None:
        """The end of the output cannot tell: a background process may hold that pipe open."""
        reader, writer = _pipe()

        def wait() -> None:
            with writer:
                child.wait()
            self._exited.set()

        def note_exit() -> None:
            self.child_exited = True
            self._close(reader)

        self._watch(reader, selectors.EVENT_READ, note_exit)
        threading.Thread(target=wait, name="process-exit", daemon=True).start()

    def pump(self, until: float) -> None:
        while not self.child_exited and not self.flooded:
            before = self._bytes_left
            self._serve(until - time.monotonic())
            if 0 < before - self._bytes_left < SMALL_READ_BYTES and not self._unsent:
                self._exited.wait(GATHER_S)
            if time.monotonic() >= until:
                return

    def drain(self) -> None:
        while not self.flooded and self._serve(0):
            pass

    def _serve(self, timeout_s: float) -> bool:
        ready = self._selector.select(timeout_s)
        for key, _ in ready:
            key.data()
        return bool(ready)

    def _pipe_into(self, sink: Callable[[bytes], None]) -> FileIO:
        reader, writer = _pipe()

        def receive() -> None:
            chunk = reader.read(CHUNK_BYTES)
            if chunk:
                self._bytes_left -= len(chunk)
                sink(chunk)
            elif chunk is not None:
                self._close(reader)

        self._watch(reader, selectors.EVENT_READ, receive)
        return writer

    def _input_pipe(self) -> FileIO:
        reader, writer = _pipe()

        def send() -> None:
            try:
                sent = writer.write(self._unsent[:CHUNK_BYTES]) or 0
            except BrokenPipeError:
                sent = len(self._unsent)
            self._unsent = self._unsent[sent:]
            if not self._unsent:
                self._close(writer)

        self._watch(writer, selectors.EVENT_WRITE, send)
        return reader

    def _watch(self, end: FileIO, event: int, on_ready: Callable[[], None]) -> None:
        os.set_blocking(self._resources.enter_context(end).fileno(), False)
        self._selector.register(end, event, on_ready)

    def _close(self, end: FileIO) -> None:
        self._selector.unregister(end)
        end.close()


def _pipe() -> tuple[FileIO, FileIO]:
    reader, writer = os.pipe()
    return FileIO(reader, "r"), FileIO(writer, "w")
