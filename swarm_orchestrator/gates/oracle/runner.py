"""Running an oracle once, in the sandbox. Its own files exist only for that long."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from swarm_orchestrator.gates.bench import Bench
from swarm_orchestrator.gates.custom.command import CANNOT_START, passed, tail
from swarm_orchestrator.gates.ecosystem import Observer, Watch
from swarm_orchestrator.gates.ecosystems import Ecosystems
from swarm_orchestrator.gates.mutation.operators import Mutant, write_mutants
from swarm_orchestrator.gates.oracle.definition import COPIES, Oracle, OwnFile
from swarm_orchestrator.gates.reported.trials import freshen
from swarm_orchestrator.system.clone import Worktree
from swarm_orchestrator.system.process import Command, Completed
from swarm_orchestrator.system.removal import remove_tree
from swarm_orchestrator.system.sandbox.scratch import scratch_directory

# By exit code, what a runner prints when it found nothing to judge. An import that fails is not among these: the
# change may be meant to supply it.
NOTHING_RAN = {
    0: r"^=* ?(\d+ (skipped|deselected|warnings?),? )+in [\d.]+s.*\s*\Z|^Ran 0 tests in .*",
    1: r"^\S*python\S*: No module named \w+$",
    2: r"^\S+: can't open file .*|^\S*sh: \d+: (cannot open|Can't open|Syntax error).*|^make: .*No rule to make.*",
    4: r"^ERROR: (file or directory not found|not found).*|^\S+: error: .*",
    5: r"no tests ran.*|\d+ (deselected|skipped).*|NO TESTS RAN",
}
# Ends pytest's search for a root among directories that the sandbox hides.
PYTEST_ROOT = {"pytest.ini": OwnFile(b"[pytest]\ncache_dir = $TMPDIR/pytest-cache\n")}


@dataclass(frozen=True)
class OracleRun:
    completed: Completed
    reached: tuple[int, ...] = ()
    """Indexes into what was watched."""
    unwatched: tuple[int, ...] = ()
    """Those in a language that cannot be watched under an unknown command."""
    failed_to_build: bool = False

    @property
    def why_nothing_ran(self) -> str | None:
        code, output = self.completed.exit_code, self.completed.output
        if code in CANNOT_START:
            return tail(output).rpartition("\n")[2] or f"exit code {code}"
        pattern = NOTHING_RAN.get(code)
        found = pattern and re.search(pattern, output.decode(errors="replace"), re.MULTILINE)
        return found[0].strip("= \n")[:300] if found else None

    @property
    def passed(self) -> bool:
        return passed(self.completed) and not self.why_nothing_ran

    @property
    def outcome(self) -> str:
        return "passed" if self.passed else "failed"

    @property
    def timed_out(self) -> bool:
        return self.completed.ending == "timeout"


@dataclass(frozen=True)
class OracleRunner:
    oracle: Oracle
    bench: Bench
    ecosystems: Ecosystems
    timeout_s: float

    def run(
        self, tree: str, watch: Watch = (), mutants: Sequence[Mutant] = (), seconds: float | None = None
    ) -> OracleRun:
        """In a checkout of its own: what one run leaves behind must not answer for the next, or reach a suite."""
        checkout = self.bench.clone.checkout(tree)
        try:
            return self._run_in(checkout, watch, mutants, seconds or self.timeout_s)
        finally:
            remove_tree(checkout.path.parent)

    def _run_in(self, checkout: Worktree, watch: Watch, mutants: Sequence[Mutant], seconds: float) -> OracleRun:
        env, access = self.ecosystems.workplace(checkout)
        write_mutants(checkout.path, mutants)
        freshen(checkout.path, mutants)
        _place(checkout.path, self.oracle.inside)
        with scratch_directory() as scratch:
            copies, marks = scratch / "oracle", scratch / "reach"
            _place(copies, {**PYTEST_ROOT, **self.oracle.outside})
            observers, unwatched = self._observers(checkout, marks, watch)
            env |= {name: value for observer, _ in observers for name, value in observer.env.items()}
            script = self.oracle.command.replace(COPIES, str(copies))
            command = Command(["/bin/sh", "-c", script], checkout.path, env, timeout_s=seconds)
            access = replace(access, writable=(*access.writable, marks), readable=(*access.readable, copies))
            completed = self.bench.sandbox.run(command, access, self.bench.cancellation)
            output = completed.output.replace(bytes(checkout.path) + b"/", b"")
            output = re.sub(rb"(\.\./){0,40}\.{0,2}" + re.escape(bytes(copies) + b"/"), b"", output)
            reached = tuple(slots[index] for observer, slots in observers for index in observer.reached())
        unbuilt = any(each.failed_to_build(output) for each in self.ecosystems.tested(checkout.tree).values())
        return OracleRun(replace(completed, output=output), reached, unwatched, unbuilt)

    def _observers(
        self, checkout: Worktree, directory: Path, watch: Watch
    ) -> tuple[list[tuple[Observer, list[int]]], tuple[int, ...]]:
        """Each with the indexes that it watches, and then those that none does."""
        observers = []
        for language, ecosystem in self.ecosystems.tested(checkout.tree).items():
            slots = [slot for slot, (path, _) in enumerate(watch) if language.speaks(path)]
            (own := directory / language.name).mkdir(parents=True)
            if slots and (observer := ecosystem.observer(checkout, own, [watch[slot] for slot in slots])):
                observers.append((observer, slots))
        watched = {slot for _, slots in observers for slot in slots}
        return observers, tuple(slot for slot in range(len(watch)) if slot not in watched)


def _place(root: Path, files: Mapping[str, OwnFile]) -> None:
    """The change decides what lies in a checkout, so a link in the way is removed and never followed."""
    for place, file in files.items():
        path = root / place
        for step in [*reversed(path.parents), path]:
            if root in step.parents and (step.is_symlink() or (step.exists() and not step.is_dir())):
                step.unlink()
        remove_tree(path)
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(file.content)
        path.chmod(0o755 if file.is_executable else 0o644)
