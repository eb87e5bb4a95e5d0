"""What every kind of run shares: its settings, its private clone and journal, and the sealed result."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager, ExitStack, contextmanager
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any

import swarm_verify
from swarm_orchestrator import __version__
from swarm_orchestrator.base.cancellation import Cancellation
from swarm_orchestrator.base.config import PROJECT_FILE, load_settings
from swarm_orchestrator.base.errors import Cancelled, SwarmError, UsageError
from swarm_orchestrator.base.redaction import Redactor
from swarm_orchestrator.base.settings import Settings
from swarm_orchestrator.evidence.bundle import check_destination, seal
from swarm_orchestrator.evidence.journal import Event, Journal
from swarm_orchestrator.evidence.keys import SigningKey, load_signing_key
from swarm_orchestrator.evidence.shareable import binary_blobs, shareable_patch
from swarm_orchestrator.gates.bench import MAX_THREADS, Bench
from swarm_orchestrator.gates.lineup import Lineup
from swarm_orchestrator.gates.oracle.capture import capture
from swarm_orchestrator.gates.oracle.gate import OracleGate
from swarm_orchestrator.gates.python.environment.included import included_files
from swarm_orchestrator.operations.room import watch_room
from swarm_orchestrator.operations.run_directory import Order, Outcome, RunDirectory
from swarm_orchestrator.reports.result import Result, result_document
from swarm_orchestrator.reports.review_page import review_page
from swarm_orchestrator.reports.summary import summary_lines
from swarm_orchestrator.rules.paths import PathPolicy
from swarm_orchestrator.system.clone import PrivateClone
from swarm_orchestrator.system.removal import remove_tree
from swarm_orchestrator.system.repository import Repository
from swarm_orchestrator.system.sandbox import open_sandbox
from swarm_orchestrator.system.sandbox.configured import allowances_of, closed_sandbox, sandbox_record

MAX_TITLE = 200
ONLY_JUDGING = ("ci", "gates")
POLICY = {
    "strict",
    "immutable",
    "attempts",
    "isolation",
    "setup",
    "tests",
    "gates",
    "verify",
    "detect_gates",
    "mutation",
    "mutants",
}

Terminal = Callable[[str], AbstractContextManager[Callable[[float], str | None]]]
"""Shows a question, and gives a function that waits some seconds for a typed line."""


@dataclass(frozen=True)
class RunRequest:
    workspace: Path = Path()
    base: str = "HEAD"
    bundle: Path | None = None
    flags: Mapping[str, Any] = field(default_factory=dict)
    """Settings given outright, which outrank the environment and every file."""
    listeners: Sequence[Callable[[Event], None]] = ()
    cancellation: Cancellation = field(default_factory=Cancellation)
    keep_results: bool = False
    """The change will be the base of the next run."""
    on_text: Callable[[str], None] | None = None
    """Gets what a worker says, as it arrives."""
    terminal: Terminal | None = None
    may_wait: bool = True
    """False if the run must never stop for a person's answer."""


@dataclass(frozen=True)
class Subject:
    """The repository and commit that a request names, and the settings that hold there."""

    repository: Repository
    base: str
    settings: Settings

    @classmethod
    def of(cls, request: RunRequest, may_be_empty: bool = False) -> "Subject":
        repository = Repository.discover(request.workspace)
        is_empty = may_be_empty and request.base == "HEAD" and repository.is_empty()
        base = repository.empty_commit() if is_empty else repository.resolve(request.base)
        settings = load_settings(request.flags, repository.read(base, PROJECT_FILE))
        PathPolicy(settings.immutable).check_patterns()
        if settings.refactor and not settings.oracle:
            raise UsageError("--refactor says how to judge an oracle, and there is none. Pass --oracle CMD too.")
        if request.bundle:
            check_destination(request.bundle)
        return cls(repository, base, settings)


@dataclass(frozen=True)
class Run:
    directory: RunDirectory
    base: str
    bench: Bench
    journal: Journal
    lineup: Lineup
    new_lineup: Callable[[Bench], Lineup]
    _key: SigningKey
    _destination: Path

    @property
    def id(self) -> str:
        return self.directory.id

    @property
    def base_tree(self) -> str:
        return self.bench.base_tree

    @property
    def clone(self) -> PrivateClone:
        return self.bench.clone

    @property
    def has_paid(self) -> bool:
        return _has_paid(self.journal)

    def fix_oracles(self, settings: Settings, changed: Sequence[str] = ()) -> list[OracleGate]:
        """Read the oracle's files, and put their digests on the record. `changed` holds a finished change's paths."""
        if not settings.oracle:
            return []
        oracle = capture(settings.oracle, settings.refactor, self.bench, Path.cwd(), changed)
        self.journal.record("oracle.fixed", gate=oracle.name, oracle=oracle.record())
        return [self.lineup.oracle_gate(oracle)]

    def conclude(self, patch: bytes, unmerged: Mapping[str, str] | None = None, **outcome: Any) -> Result:
        """Seal the bundle, and read the verdict back from it as a stranger would."""
        binaries = self.clone.blobs(binary_blobs(patch)).values()
        shared = shareable_patch(self.journal, patch, binaries)
        page = review_page(self.journal.events, shared.data, self._key.fingerprint)
        bundle = seal(
            self.journal, patch=patch, key=self._key, destination=self._destination, review_page=page, binaries=binaries
        )
        report = swarm_verify.verify(bundle, own=self._key.fingerprint)
        if report.assessment is None:
            raise SwarmError(f"The bundle at {bundle} does not verify: {report.problem} Run this again.")
        result = Result(self.id, report.assessment, report.answers, bundle, self.base, self.journal.events, **outcome)
        self.directory.keep(outcome_of(result, unmerged or {}))
        return result


def outcome_of(result: Result, unmerged: Mapping[str, str]) -> Outcome:
    shown = result_document(result), list(summary_lines(result))
    return Outcome(*shown, result.exit_code, result.is_unfinished, dict(unmerged))


@contextmanager
def _pointing_to_resume(directory: RunDirectory) -> Iterator[None]:
    """Starting again would pay for the same work twice."""
    try:
        yield
    except (OSError, SwarmError) as error:
        if isinstance(error, UsageError | Cancelled) or not directory.can_resume:
            raise
        cause = f"{error}. Put that right." if isinstance(error, OSError) else str(error)
        raise SwarmError(f"{cause} Then go on with `swarm resume {directory.id}`.") from error


@contextmanager
def open_run(
    request: RunRequest,
    subject: Subject,
    mode: str,
    *,
    history: int = 1,
    uncommitted: bytes = b"",
    secrets: Sequence[str] = (),
    title: str = "",
    details: Mapping[str, Any] | None = None,
    resumed: RunDirectory | None = None,
) -> Iterator[Run]:
    """`uncommitted` is a patch that becomes part of the base. `history` is how many commits the clone gets."""
    settings, directory, cancellation = subject.settings, resumed or RunDirectory.new(), request.cancellation.child()
    redactor, journal = Redactor.from_environment(), None
    for secret in secrets:
        redactor.add(secret)

    def tidy(error: type[BaseException] | None, *_: object) -> None:
        """A run that was turned away before it cost anything leaves no trace, and neither does making a plan."""
        is_turned_away = error is UsageError and not (journal and _has_paid(journal))
        has_budget = bool(settings.budget.model_dump(exclude_defaults=True))
        if journal and _has_paid(journal) and (mode == "plan" or has_budget):
            from swarm_orchestrator.operations.run_index import index_now

            index_now(directory)
        if mode == "plan" or (not resumed and (is_turned_away or (error and not journal))):
            remove_tree(directory.path)
        directory.tidy()

    with ExitStack() as resources:
        resources.enter_context(directory.owned())
        if resumed and not resumed.can_resume:
            raise UsageError(f"Run {resumed.id} has just ended. `swarm runs show {resumed.id}` says how.")
        resources.enter_context(_pointing_to_resume(directory))
        resources.push(tidy)
        pool = resources.enter_context(ThreadPoolExecutor(MAX_THREADS))
        resources.callback(cancellation.cancel)
        runs_code = not settings.cluster or mode not in ONLY_JUDGING or request.flags.get("review_model")
        confinement = (settings.isolation, allowances_of(settings), cancellation) if runs_code else None
        opening = pool.submit(open_sandbox, *confinement) if confinement else pool.submit(closed_sandbox)
        cluster = None
        if settings.cluster:
            from swarm_orchestrator.cluster.opening import open_cluster

            cluster = resources.enter_context(open_cluster(settings, cancellation))
        key = load_signing_key()
        clone = PrivateClone(directory.work, subject.repository, subject.base, history)
        base = clone.advance_base(uncommitted) if uncommitted else clone.base
        if resumed:
            resumed.forget_outcome()
            resumed.tidy()
        else:
            headline = redactor.scrub(title)[:MAX_TITLE]
            directory.keep(Order(mode, str(subject.repository.root), subject.base, headline, dict(details or {})))
        base_tree, sandbox = clone.tree_of(base), opening.result()

        journal = Journal(directory.path, redactor, [*request.listeners, partial(watch_room, directory)])
        if any(event["type"] == "run.started" for event in journal.events):
            journal.record("run.resumed", version=__version__)
        else:
            policy = settings.model_dump(mode="json", include=POLICY)
            journal.record("run.started", run=directory.id, mode=mode, base=base, policy=policy, version=__version__)
        if runs_code:
            journal.record("sandbox.tested", **sandbox_record(sandbox, settings))
        included = {} if mode == "ci" else included_files(clone, base_tree, redactor)
        bench = Bench(clone, base_tree, sandbox, cancellation, included, request.keep_results)
        shared: dict[str, Any] = {"settings": settings, "redactor": redactor, "pool": pool}
        new_lineup: Callable[[Bench], Lineup] = partial(Lineup, **shared)
        if cluster:
            from swarm_orchestrator.cluster.lineup import RemoteLineup

            sandbox.hide(cluster.endpoint.secrets)
            new_lineup = partial(RemoteLineup, **shared, cluster=cluster, journal=journal)
        destination = request.bundle or directory.path / "bundle"
        yield Run(directory, base, bench, journal, new_lineup(bench), new_lineup, key, destination)


def _has_paid(journal: Journal) -> bool:
    return any(event["type"] in ("model.answered", "agent.exited", "person.asked") for event in journal.events)
