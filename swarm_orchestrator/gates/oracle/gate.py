"""The oracle's gate: which runs a change needs. The verifier says what they amount to."""

from collections import Counter
from collections.abc import Callable, Sequence
from concurrent.futures import Executor, Future
from functools import cached_property
from typing import Any

from swarm_orchestrator.base.errors import SwarmError, UsageError
from swarm_orchestrator.base.settings import MutationSettings
from swarm_orchestrator.gates.candidate import Candidate
from swarm_orchestrator.gates.custom.command import tail
from swarm_orchestrator.gates.ecosystem import Watch
from swarm_orchestrator.gates.measurement import Answer, Measurement
from swarm_orchestrator.gates.oracle.depth import OracleDepth
from swarm_orchestrator.gates.oracle.judges import maybe_judging, surely_judging
from swarm_orchestrator.gates.oracle.runner import OracleRun, OracleRunner
from swarm_orchestrator.gates.oracle.words import words
from swarm_orchestrator.gates.suite.gate import SuiteGate
from swarm_verify import oracle_task

Suites = Callable[[Candidate], Sequence[SuiteGate]]

RUNS_A_SIDE = 2
TOO_SLOW = "The oracle ran out of time with and without the change. Shorten it, or raise `oracle_minutes`."


class OracleGate:
    answer: Answer = "task"

    def __init__(self, runner: OracleRunner, suites: Suites, pool: Executor, mutation: MutationSettings | None) -> None:
        self.name, self._oracle, self._bench = runner.oracle.name, runner.oracle, runner.bench
        self._runner, self._suites, self._pool, self._mutation = runner, suites, pool, mutation
        self.elsewhere: Callable[[Candidate], Measurement] | None = None
        """Has another machine take the measurement."""

    def _start(self, tree: str, watch: Watch = ()) -> list[Future[OracleRun]]:
        """Only the first run is watched, so that no answer rests on instrumented code alone."""
        return [self._pool.submit(self._runner.run, tree, () if index else watch) for index in range(RUNS_A_SIDE)]

    @cached_property
    def _on_base(self) -> list[Future[OracleRun]]:
        return self._start(self._bench.base_tree)

    @property
    def _subject(self) -> str:
        return f"The check of '{self._oracle.requirement}'" if self._oracle.requirement else "The oracle"

    def require_able_to_judge(self) -> None:
        """Raise UsageError if the base alone shows that no change could be accepted. Call it before paying for one."""
        base = [job.result() for job in self._on_base]
        if cause := base[0].why_nothing_ran:
            raise self._cannot_start(cause, set())
        hoped_for = {"base": [run.outcome for run in base], "head": ["passed"], "refactor": self._oracle.refactor}
        if self._oracle.requirement and any(run.passed for run in base):
            raise UsageError(f"{self._subject} passes on the base, so it shows nothing. Make it fail until it is met.")
        if reason := oracle_task(hoped_for)[1]:
            raise UsageError(reason)

    def measure(self, candidate: Candidate) -> Measurement:
        if self.elsewhere:
            return self.elsewhere(candidate)
        suites, on_base = self._suites(candidate), self._on_base
        ecosystems = self._runner.ecosystems
        certain = surely_judging(candidate, suites, ecosystems) | self._oracle.inside.keys() & set(candidate.paths)
        doubtful = maybe_judging(self._oracle.command, candidate, ecosystems) - certain
        tree = self._bench.clone.graft(candidate.tree, candidate.base_tree, certain | doubtful)
        depth = OracleDepth(self._runner, self._pool, candidate, tree, certain | doubtful, suites)
        watch = () if self._oracle.requirement else depth.watch
        head, base = ([job.result() for job in jobs] for jobs in (self._start(tree, watch), on_base))

        facts: dict[str, Any] = {"author": self._oracle.author, "refactor": self._oracle.refactor}
        facts |= {"base": [run.outcome for run in base], "head": [run.outcome for run in head]}
        facts |= {"requirement": self._oracle.requirement} if self._oracle.requirement else {}
        if doubtful and not any(run.passed for run in head):
            jobs = self._start(self._bench.clone.graft(candidate.tree, candidate.base_tree, certain))
            facts["edited"] = {"path": min(doubtful), "head": [job.result().outcome for job in jobs]}
        task = oracle_task(facts)[0]
        if task == "accepted":
            facts |= {} if self._oracle.requirement else depth.measure(head[0], self._mutation)
        elif task != "unjudged":
            self._rule_out_obstacles(base[0], head[0], certain)
            if failed := next((run for run in (*head, *base) if not run.passed), None):
                facts["detail"] = tail(failed.completed.output) or f"({failed.completed.ending} with no output)"
        outputs = tuple(dict.fromkeys(runs[0].completed.output for runs in (head, base)))
        return Measurement(_summary(facts), outputs=outputs, facts={"oracle": facts})

    def _rule_out_obstacles(self, base: OracleRun, head: OracleRun, held: set[str]) -> None:
        """What stops the oracle on both sides says nothing about the change."""
        if base.why_nothing_ran and head.why_nothing_ran:
            raise self._cannot_start(head.why_nothing_ran, held)
        if base.timed_out and head.timed_out:
            raise SwarmError(TOO_SLOW)
        outputs = [run.completed.output.decode(errors="replace") for run in (base, head) if not run.passed]
        blamed = list(filter(None, map(self._bench.sandbox.blame, outputs)))
        if len(blamed) == 2:
            raise UsageError(f"{self._subject} cannot run in the sandbox. {blamed[1]}")

    def _cannot_start(self, cause: str, held: set[str]) -> UsageError:
        own = held.intersection(word.text.removeprefix("./") for word in words(self._oracle.command))
        if self._oracle.requirement:
            step = (
                self._bench.sandbox.blame(cause) or "It runs at the root of the base, with only its own `files` added."
            )
        elif own:
            step = f"A change cannot bring its own judge: copy {min(own)} out of the repository and name the copy."
        else:
            step = self._bench.sandbox.blame(cause) or "Correct --oracle. It runs at the root of the base's files."
        return UsageError(f"{self._subject} cannot start ({cause.rstrip('.')}). {step}")


def _summary(facts: dict[str, Any]) -> str:
    base, head = (" and ".join(dict.fromkeys(facts[side])) for side in ("base", "head"))
    parts = [f"by a {facts['author']}; {base} on the base, {head} with the change"]
    reached, unreached = (
        sum(map(len, facts.get("reach", {}).get(key, {}).values())) for key in ("reached", "unreached")
    )
    if reached or unreached:
        parts.append(f"ran {reached} of {reached + unreached} added lines")
    if mutations := facts.get("mutations"):
        counts = Counter(
            "survived with no witness" if each["outcome"] == "survived" and not each["witness"] else each["outcome"]
            for each in mutations
        )
        killed = counts.pop("killed", 0)
        others = ", ".join(f"{count} {fate}" for fate, count in sorted(counts.items()))
        parts.append(f"{killed} of {len(mutations)} mutants killed" + f" ({others})" * bool(others))
    return ", ".join(parts)
