"""For each kind of size, the interfaces whose work depends on it. Each tour starts with its baseline."""

import json
import re
import shlex
import sys
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from benchmarks.driving import IDENTITY
from benchmarks.scale import inputs
from benchmarks.scale.inputs import Project
from benchmarks.scale.meter import Meter
from benchmarks.timing import cleared_environment
from corpus.trees import create_repository, git, write
from tests.support.model_server import ModelServer, say, status

API = "from swarm_orchestrator.api import *; assert "
PARSE = "import json, sys; events = [json.loads(line) for line in open(sys.argv[1], 'rb')]"
FINISH = ("finish", {"status": "done", "summary": "The price stops at nothing."})
REFUSED, NEEDS_REVIEW, INCONCLUSIVE = 1, 3, 4
AGENT = """case $SWARM_TASK_ID in
planner) cat "$2";;
price) patch -p1 < "$1";;
*reviewer*) echo done;;
*) echo More. >> NOTES.md;;
esac
"""
PLAN = """goal = "Stop the price at nothing"
task = [
  { id = "price", prompt = "Mend it.", files = ["shop/prices.py", "tests/test_prices.py"], covers = ["noted"] },
  { id = "note", prompt = "Note it.", files = ["NOTES.md"], covers = ["noted"] },
]
requirement = [{ id = "noted", text = "There is a note.", check = "test -e NOTES.md" }]
"""


class Site(Meter):
    """A project as a repository, with its change beside it as a patch, and a HOME of its own."""

    def __init__(self, scratch: Path, project: Project, python: Path) -> None:
        self.root, self.home, self.change = scratch / "shop", scratch / "home", project.change
        environment = cleared_environment(self.home, Path(sys.executable).parent)
        super().__init__(self.root, environment | {"SWARM_PYTHON": str(python)})
        self.python = shlex.quote(str(python))
        (self.home / ".gitconfig").write_text(IDENTITY)
        create_repository(self.root, {path: text.encode() for path, text in project.files.items()})
        git(self.root, "gc", "--quiet")
        self.edit(self.root)
        (scratch / "fix.diff").write_bytes(git(self.root, "diff"))
        self.undo()

    def edit(self, checkout: Path) -> None:
        write(checkout, {path: text.encode() for path, text in self.change.items()}, {})

    def undo(self) -> None:
        git(self.root, "reset", "--quiet", "--hard")

    def plain_suite(self) -> None:
        self.edit(self.root)
        self.run(f"{self.python} -B -m pytest -q -p no:cacheprovider", "One plain run of the suite")
        self.undo()

    def judge(self, *options: str) -> None:
        """Cold: Swarm's results for the base are thrown away first."""
        self.run(f"rm -rf {shlex.quote(str(self.home / '.cache'))}", None)
        self.run(
            f"swarm ci --patch ../fix.diff --bundle ../bundle {' '.join(options)}",
            f"`{' '.join(['swarm ci', *options])}`",
        )

    def work(self, command: str, label: str | None, *replies: object, code: int = 0) -> str:
        """Run a command whose model gives these replies, and return the run's id."""
        with ModelServer(replies) as server:
            model = f"--model local:scripted --local-endpoint {server.url}/v1 --max-tokens 1000000000"
            return str(json.loads(self.run(f"{command} {model} --json", label, code))["run"])

    def writing(self) -> object:
        edits = [("write", {"path": path, "content": text}) for path, text in self.change.items()]
        reads = [("read", {"path": path}) for path in self.change]
        return say("", [("declare", {"files": list(self.change)}), *reads, *edits])


def many_files(site: Site, _: int) -> None:
    site.run("git clone --quiet . ../copy", "A checkout, by `git clone`")
    site.judge()
    site.run("swarm verify ../bundle --workspace .", "`swarm verify --workspace`")
    site.run(f"python -c \"{API} judge_patch(open('../fix.diff').read())\"", "`judge_patch`")
    site.run("swarm doctor")
    site.edit(site.root)
    site.run("swarm gates")
    site.undo()
    with site.mcp() as call:
        call("add_task", "Added", title="Stop the price at nothing")
        site.edit(Path(re.findall(r"Work in (.+), then", call("claim", "It is yours"))[0]))
        call("status", "Stop the price")
        call("done", "Task 1 is done", id=1)
    site.work("swarm run 'Stop the price at nothing'", "`swarm run`", site.writing(), say("", [FINISH]))
    site.run("swarm apply")
    site.run("swarm init")


def goals_among_many_files(site: Site, _: int) -> None:
    """A program does the work. Its second and later changes are to prose."""
    site.run("git clone --quiet . ../copy", "A checkout, by `git clone`")
    (site.root.parent / "agent.sh").write_text(AGENT)
    (site.root.parent / "plan.toml").write_text(PLAN)
    agent = "'cmd:sh ../agent.sh ../fix.diff ../plan.toml'"
    site.run(f"swarm plan 'Stop the price at nothing' -o ../made.toml --agent {agent}", "`swarm plan`")
    site.run(f"swarm parallel --plan ../made.toml --attempts 1 --agent {agent}", "`swarm parallel`, two tasks")
    site.run("swarm revise 'Say more'", "`swarm revise`")
    site.run(f"swarm trial 'Write a note' --arm {agent} --arm {agent}", "`swarm trial`, two arms")
    site.edit(site.root)
    site.run(f"swarm run --workflow verify --agent {agent}", "`swarm run --workflow verify`")
    site.run("git commit --quiet --all --message Mend", None)
    site.run("swarm replay 1", "`swarm replay 1`")


def many_failures(site: Site, _: int) -> None:
    site.edit(site.root)
    site.run(f"{site.python} -B -m pytest -q -p no:cacheprovider", "One plain run of the failing suite", REFUSED)
    site.undo()
    site.run("swarm ci --patch ../fix.diff", "`swarm ci`", REFUSED)


def many_tests(site: Site, _: int) -> None:
    site.plain_suite()
    site.judge("--no-mutation")
    site.judge()
    site.run("swarm verify ../bundle", "`swarm verify`")


def long_patch(site: Site, _: int) -> None:
    site.plain_suite()
    site.judge("--no-mutation")
    site.judge()
    site.run("swarm verify ../bundle --workspace .", "`swarm verify --workspace`")
    site.run("swarm report ../bundle --format sarif", "`swarm report --format sarif`")


def long_journal(site: Site, count: int) -> None:
    """The run needs review, since it is strict and a mutant survives."""
    task = "swarm run 'Stop the price at nothing' --strict --attempts 1"
    run = site.work(task, None, site.writing(), status(400), code=INCONCLUSIVE)
    directory = site.home / ".local/state/swarm/runs" / run
    inputs.lengthen_journal(directory, count)
    site.run(shlex.join(["python", "-c", PARSE, str(directory / "journal.jsonl")]), "Parsing the journal's JSON")
    site.run("swarm status", "`swarm status`, which indexes the run")
    site.run("swarm runs show --json")
    site.work("swarm resume", "`swarm resume`, with the gates and sealing", say("", [FINISH]), code=NEEDS_REVIEW)
    bundle = shlex.quote(str(directory / "bundle"))
    site.run(f"swarm verify {bundle}", "`swarm verify`", NEEDS_REVIEW)
    site.run(f'python -c "import sys; {API} verify_bundle(sys.argv[1]).verdict" {bundle}', "`verify_bundle`")
    site.run("swarm review --no-open", code=NEEDS_REVIEW)
    site.run(f"swarm report {run} --format markdown", "`swarm report --format markdown`")
    site.run("ssh-keygen -q -t ed25519 -N '' -f ../key", None)
    site.run(f"swarm approve {run} --key ../key", "`swarm approve`")
    for command in ("runs list", "runs show", "status", "log", "report spend"):
        site.run(f"swarm {command}")
    with site.mcp() as call:
        call("verify", "needs-review")
    site.pages(run, *["/runs/RUN"] * 2, *["/runs/RUN?tab=steps"] * 2, "/runs/RUN/review")
    site.run("swarm apply --reviewed")


@dataclass(frozen=True)
class Shape:
    unit: str
    large: int
    project: Callable[[int], Project]
    tour: Callable[[Site, int], None]


SHAPES = {
    "files": Shape("files", 50_000, inputs.with_files, many_files),
    "goals": Shape("files", 50_000, inputs.with_files, goals_among_many_files),
    "failures": Shape("failing tests", 2_500, inputs.with_failures, many_failures),
    "tests": Shape("tests", 25_000, inputs.with_tests, many_tests),
    "patch": Shape("added lines", 10_000, inputs.with_patch, long_patch),
    "journal": Shape("events", 100_000, lambda _: Project(inputs.BASE, inputs.FIX), long_journal),
}
