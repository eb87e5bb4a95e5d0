"""Reach under a command that Swarm does not know: every Node process notes what it ran as it ends."""

import json
from collections.abc import Iterator, Mapping
from contextlib import suppress
from pathlib import Path

from swarm_orchestrator.gates.bench import Bench
from swarm_orchestrator.gates.ecosystem import Observer, Watch
from swarm_orchestrator.gates.javascript.session import MAX_NOTE_BYTES, Job
from swarm_orchestrator.gates.suite.protocol import MALFORMED


def observer(bench: Bench, root: Path, directory: Path, watch: Watch, env: Mapping[str, str]) -> Observer:
    job = Job.create(directory, bench, root, watch)

    def reached() -> Iterator[int]:
        if job.notes.resolve() != job.notes or not job.notes.is_file():
            return
        with job.notes.open("rb") as notes:
            for line in notes.read(MAX_NOTE_BYTES).splitlines():
                with suppress(*MALFORMED):
                    yield from set(json.loads(line)["reached"]).intersection(range(len(watch)))

    return Observer(job.env(env, observing=bool(watch)), lambda: map(int, reached()))
