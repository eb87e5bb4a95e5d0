"""One whole run of a product with a scripted model. The model's server shares the run's private loopback."""

import itertools
import json
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from benchmarks import scripts
from benchmarks.changes import BUILD_PRODUCTS, Change
from benchmarks.product import lend_environments
from benchmarks.timing import BenchmarkError, cleared_environment, offline, timed
from tests.support.model_server import ModelServer, say, status

ROOT = Path(__file__).parent.parent
IDENTITY = "[user]\nname = Benchmark\nemail = benchmark@localhost\n"


@dataclass(frozen=True)
class Driven:
    seconds: float
    cpu_seconds: float
    calls: int
    first_request_seconds: float
    first_request_bytes: int


def drive(
    change: Change, program: Path, tasks: int, options: Sequence[str] = (), latency: float = 0, node: Path | None = None
) -> Driven:
    """A task if `tasks` is 1, else a goal. Raises unless the product accepts the work and delivers all of it."""
    parts = scripts.parts(tasks)
    words = ["parallel", "--goal", scripts.GOAL] if tasks > 1 else [parts[0].prompt]
    with tempfile.TemporaryDirectory(prefix="benchmark-") as name:
        scratch = Path(name)
        home, clone = scratch / "home", scratch / "clone"
        environment = cleared_environment(home, change.venv / "bin", *([node.parent] if node else []))
        environment |= {"VIRTUAL_ENV": str(change.venv)}
        (home / ".gitconfig").write_text(IDENTITY)
        _clone(change, clone, environment)
        # A fresh clone stands in the repository's place, to which the environment's editable install points.
        mounts = ("--bind", clone, change.repository, "--ro-bind", change.venv, change.venv)
        confined = [*offline(Path("/tmp"), scratch, lend_environments(change, home), holds_a_sandbox=True), *mounts]
        order = json.dumps([str(change.repository), [str(program), *words, *options], tasks, latency])
        run = timed([*confined, sys.executable, "-m", __name__, order], ROOT, environment)
        if run.code != 0:
            raise BenchmarkError(f"{program} did not finish {tasks} task(s): {run.last_words}")
        if not _holds(clone, {path: text for part in parts for path, text in part.files.items()}):
            raise BenchmarkError(f"{program} succeeded, but neither a branch nor the working tree holds the work.")
    return Driven(**json.loads(run.stdout))


def _clone(change: Change, clone: Path, environment: Mapping[str, str]) -> None:
    subprocess.run(["git", "clone", "--quiet", change.repository, clone], env=environment, check=True)
    (clone / ".venv").mkdir()
    (clone / ".gitignore").write_text("\n".join([*BUILD_PRODUCTS, ".venv", ""]))
    # Without this, the peer's worktrees would import the user's tree, and its workers' tests would fail.
    (clone / "pytest.ini").write_text(f"[pytest]\npythonpath = {change.project.import_root}\n")
    for words in (("add", "--all"), ("commit", "--quiet", "--message=Prepare")):
        subprocess.run(["git", *words], cwd=clone, env=environment, check=True)


def _holds(clone: Path, files: Mapping[str, str]) -> bool:
    def git(*words: str) -> str:
        return subprocess.run(["git", *words], cwd=clone, capture_output=True, text=True).stdout

    branches = git("for-each-ref", "--format=%(refname)", "refs/heads").split()
    is_on_disk = all((clone / path).is_file() and (clone / path).read_text() == text for path, text in files.items())
    return is_on_disk or any(all(git("show", f"{each}:{path}") == files[path] for path in files) for each in branches)


def _serve_and_run(repository: str, command: list[str], tasks: int, latency: float) -> None:
    arrivals: list[float] = []

    def answer(request: Mapping[str, Any]) -> Any:
        arrivals.append(time.monotonic())
        time.sleep(latency)
        turn = scripts.next_turn(request, scripts.parts(tasks))
        return status(400, "The script has run out.") if turn is None else say("" if turn else scripts.SUMMARY, turn)

    with ModelServer(itertools.repeat(answer)) as server:
        model = ["--model", "local:scripted", "--local-endpoint", f"{server.url}/v1"]
        started = time.monotonic()
        run = timed([*command, *model], Path(repository), os.environ)
    if run.code != 0:
        sys.exit(f"Exit {run.code}. {run.last_words}")
    if any(scripts.next_turn(each, scripts.parts(tasks)) is None for each in server.requests):
        sys.exit(f"It asked for more than the script holds. {run.last_words}")
    size = int(next(each["Content-Length"] for each in server.headers if each["Content-Length"]))
    print(json.dumps(asdict(Driven(run.seconds, run.cpu_seconds, len(arrivals), arrivals[0] - started, size))))


if __name__ == "__main__":
    _serve_and_run(*json.loads(sys.argv[1]))
