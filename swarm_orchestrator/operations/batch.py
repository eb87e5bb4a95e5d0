"""Several patches against one base, each a run of its own with a bundle of its own."""

from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor, as_completed
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from swarm_orchestrator.base.errors import Cancelled, ClusterDown, SwarmError, UsageError
from swarm_orchestrator.base.settings import Settings
from swarm_orchestrator.operations.judge import judge_patch
from swarm_orchestrator.operations.run import RunRequest, Subject
from swarm_orchestrator.reports.result import result_document
from swarm_orchestrator.system.patches import MAX_PATCH_BYTES
from swarm_verify import EXIT_CODES

SUFFIXES = (".diff", ".patch")
NOT_JUDGED = "not-judged"
MOST_AT_ONCE = 64
GRAVEST_FIRST = (
    Cancelled.exit_code,
    EXIT_CODES["refused"],
    UsageError.exit_code,
    EXIT_CODES["inconclusive"],
    EXIT_CODES["needs-review"],
    EXIT_CODES["accepted"],
)


@dataclass(frozen=True)
class Entry:
    patch: Path
    exit_code: int
    """What `swarm ci` would have ended with for this patch alone."""
    result: dict[str, Any] | None = None
    """Its document only: hundreds of whole journals would fill the memory."""
    reason: str | None = None
    """Why there is no result."""

    @property
    def verdict(self) -> str:
        return self.result["verdict"] if self.result else NOT_JUDGED


def patches_in(directory: Path) -> list[Path]:
    found = sorted(each for each in directory.iterdir() if each.suffix.lower() in SUFFIXES and not each.is_dir())
    if not found:
        raise UsageError(f"{directory} holds no file that ends in {' or '.join(SUFFIXES)}.")
    return found


def exit_code(entries: Sequence[Entry]) -> int:
    return min((entry.exit_code for entry in entries), key=GRAVEST_FIRST.index)


def judge_batch(
    request: RunRequest, patches: Sequence[Path], jobs: int | None, on_judged: Callable[[Entry], None]
) -> list[Entry]:
    """In the order of `patches`. `request.bundle` is the directory that gets their bundles."""
    subject = Subject.of(replace(request, bundle=None))
    if request.bundle and request.bundle.exists() and not request.bundle.is_dir():
        raise UsageError(f"--bundle {request.bundle} is a file. For several patches it names a directory.")
    # One of them could stand under the name of a patch that this batch does not get to judge.
    if request.bundle and any(request.bundle.glob("[0-9]*-*/journal.jsonl")):
        raise UsageError(f"--bundle {request.bundle} holds the bundles of an earlier batch. Name another directory.")
    slots = _slots(subject.settings, request)
    outages: list[ClusterDown] = []

    def judged(number: int, patch: Path) -> Entry:
        name = f"{number:0{len(str(len(patches)))}}-{patch.stem}"
        own = replace(request, base=subject.base, bundle=request.bundle and request.bundle / name)
        return _judged(own, patch, outages)

    with ThreadPoolExecutor(jobs or min(slots, MOST_AT_ONCE)) as pool:
        futures = [pool.submit(judged, number, patch) for number, patch in enumerate(patches, 1)]
        for future in as_completed(futures):
            on_judged(future.result())
    return [future.result() for future in futures]


def _slots(settings: Settings, request: RunRequest) -> int:
    """One judgement fills a machine's cores."""
    if not settings.cluster:
        return 1
    from swarm_orchestrator.cluster.opening import open_cluster

    with open_cluster(settings, request.cancellation) as cluster:
        return cluster.slots(request.cancellation)


def _judged(request: RunRequest, patch: Path, outages: list[ClusterDown]) -> Entry:
    """After one outage no patch starts, since each would wait out the same deadline."""
    if outages:
        return Entry(patch, ClusterDown.exit_code, reason=str(outages[0]))
    try:
        request.cancellation.check()
        with patch.open("rb") as file:
            result = judge_patch(request, file.read(MAX_PATCH_BYTES + 1))
    except (SwarmError, OSError) as error:
        if isinstance(error, ClusterDown):
            outages.append(error)
        cause = Cancelled() if request.cancellation.cancelled else error
        return Entry(patch, getattr(cause, "exit_code", SwarmError.exit_code), reason=str(cause))
    return Entry(patch, result.exit_code, result_document(result))
