"""A job, on the worker that took it: the same lineup as a local run's, on a clone made from the parcel."""

import platform
import tempfile
import time
from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from dataclasses import dataclass, fields, is_dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

from swarm_orchestrator.base.cancellation import Cancellation
from swarm_orchestrator.base.errors import Cancelled, SwarmError, UsageError
from swarm_orchestrator.base.redaction import Redactor
from swarm_orchestrator.base.settings import Settings
from swarm_orchestrator.cluster.endpoint import Endpoint
from swarm_orchestrator.cluster.helpers import Helpers
from swarm_orchestrator.cluster.jobs import Job, Mutants, Reply, Step, release
from swarm_orchestrator.gates.bench import MAX_THREADS, Bench
from swarm_orchestrator.gates.candidate import Candidate, read_candidate
from swarm_orchestrator.gates.judge import readings
from swarm_orchestrator.gates.lineup import Lineup
from swarm_orchestrator.gates.measurement import Gate
from swarm_orchestrator.gates.oracle.definition import Oracle
from swarm_orchestrator.gates.suite.gate import SuiteGate
from swarm_orchestrator.gates.suite.protocol import Selection, SuiteRun
from swarm_orchestrator.system.removal import remove_tree
from swarm_orchestrator.system.sandbox import Sandbox, open_sandbox
from swarm_orchestrator.system.sandbox.configured import allowances_of, sandbox_record


@dataclass(frozen=True)
class Station:
    name: str
    scheduler: Endpoint
    directory: Path
    """Where its jobs keep their files while they run."""

    def execute(self, job: Job, cancellation: Cancellation) -> Reply:
        sandboxes: list[Mapping[str, Any]] = []
        try:
            reply = self._measured(job, cancellation, sandboxes)
        except Cancelled:
            # Whoever still waits for this reply did not cancel it.
            reply = Reply(self.name, error=SwarmError("The worker stopped the job. Run this again."))
        except (SwarmError, OSError) as error:
            kind = UsageError if isinstance(error, UsageError) else SwarmError
            reply = Reply(self.name, error=kind(Redactor.from_environment().scrub(str(error))))
        return replace(reply, sandboxes=tuple(sandboxes))

    def _measured(self, job: Job, cancellation: Cancellation, sandboxes: list[Mapping[str, Any]]) -> Reply:
        settings, redactor = Settings.model_validate(job.settings), Redactor.from_environment()
        with ExitStack() as resources:
            directory = Path(tempfile.mkdtemp(dir=self.directory))
            resources.callback(remove_tree, directory)
            pool = resources.enter_context(ThreadPoolExecutor(MAX_THREADS))
            resources.callback(cancellation.cancel)
            opening = pool.submit(self._sandbox, settings, cancellation)
            clone, sandbox = job.parcel.unpack(directory), opening.result()
            about = {"machine": self.name, "platform": platform.platform(), "release": release()}
            sandboxes.append(sandbox_record(sandbox, settings) | about)

            bench = Bench(clone, clone.tree_of(clone.base), sandbox, cancellation, keep_results=job.keep_results)
            if job.base_tree != bench.base_tree:
                bench = replace(bench, base_tree=job.base_tree, origin=bench)
            lineup = Lineup(bench, settings, redactor, pool)
            candidate = read_candidate(clone, job.base_tree, job.tree, job.declared)
            gates = _gates(job, lineup, candidate)
            suites = {gate.name: gate for gate in gates if isinstance(gate, SuiteGate)}
            if isinstance(job.part, Mutants):
                trials = _tried(suites.get(job.part.gate), job.tree, job.part)
                return Reply(self.name, trials=_scrubbed(trials, redactor))
            helpers = Helpers(job, self.scheduler, settings.cluster_wait_seconds, cancellation, sandboxes)
            resources.callback(helpers.close)
            for name, suite in suites.items():
                suite.runs.recruit = partial(helpers.recruit, name)
            measured = tuple(map(helpers.credited, readings(candidate, gates)))
            return Reply(self.name, readings=_scrubbed(measured, redactor))

    def _sandbox(self, settings: Settings, cancellation: Cancellation) -> Sandbox:
        try:
            sandbox = open_sandbox(settings.isolation, allowances_of(settings), cancellation)
        except UsageError as error:
            # What this machine lacks is no mistake of the sender's.
            raise SwarmError(str(error)) from None
        can_connect = settings.allow_network or not sandbox.probes.get("no-host-tcp")
        if can_connect and settings.isolation != "none" and not self.scheduler.certificates:
            cause = "Judged code could reach the scheduler from this sandbox, and run anything through it."
            raise SwarmError(f"{cause} Start the cluster on tls://, with --cluster-tls.")
        sandbox.hide(self.scheduler.secrets)
        return sandbox


def _gates(job: Job, lineup: Lineup, candidate: Candidate) -> Sequence[Gate]:
    match job.part:
        case Oracle():
            return [lineup.oracle_gate(job.part)]
        case Step(name, settings):
            return lineup.further_gates({name: settings})
    return lineup.running(candidate)


def _tried(suite: SuiteGate | None, tree: str, batch: Mutants) -> SuiteRun | None:
    """Only if its tests pass here unmutated: a failure that this machine causes would count as a kill."""
    ids = tuple(dict.fromkeys(case.id for trial in batch.trials for case in trial.tests))
    control = suite.runs.some(tree, Selection(ids, terse=True)) if suite else SuiteRun({})
    if not suite or any(control.outcome(id) != "passed" for id in ids):
        return None
    started = time.monotonic()
    selection = Selection(ids, trials=batch.trials, witness=batch.witness, deadline=started + batch.seconds)
    trials = suite.runs.some(tree, selection).trials
    return SuiteRun({}, seconds=time.monotonic() - started, trials=trials)


def _scrubbed(value: Any, redactor: Redactor) -> Any:
    """The client scrubs its own secrets from the journal, and cannot know this machine's."""
    if isinstance(value, str | bytes):
        return redactor.scrub(value) if isinstance(value, str) else redactor.scrub_bytes(value)
    if isinstance(value, list | tuple):
        return tuple(_scrubbed(each, redactor) for each in value)
    if isinstance(value, Mapping):
        return {key: _scrubbed(each, redactor) for key, each in value.items()}
    if is_dataclass(value) and not isinstance(value, type):
        return replace(value, **{each.name: _scrubbed(getattr(value, each.name), redactor) for each in fields(value)})
    return value
