"""Running one package's tests with its own runners."""

import posixpath
import re
import time
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from pathlib import Path

from swarm_orchestrator.gates.candidate import Candidate, FileChange
from swarm_orchestrator.gates.custom.command import CANNOT_START, passed, tail
from swarm_orchestrator.gates.javascript import arguments
from swarm_orchestrator.gates.javascript.dependencies import installed, version_of
from swarm_orchestrator.gates.javascript.observer import observer
from swarm_orchestrator.gates.javascript.ownership import Ownership
from swarm_orchestrator.gates.javascript.packages import MANIFEST
from swarm_orchestrator.gates.javascript.plan import Step, own_tests
from swarm_orchestrator.gates.javascript.roles import TEST_SUFFIX
from swarm_orchestrator.gates.javascript.session import Job, Session
from swarm_orchestrator.gates.javascript.steps import joined, share
from swarm_orchestrator.gates.javascript.workshop import INJECTED, Launch, Workshop
from swarm_orchestrator.gates.measurement import Observation
from swarm_orchestrator.gates.once import once
from swarm_orchestrator.gates.reported.runner import Request, Results, Row, Runner
from swarm_orchestrator.gates.store import digest
from swarm_orchestrator.gates.suite.protocol import Role
from swarm_orchestrator.system.clone import Worktree
from swarm_orchestrator.system.process import Completed
from swarm_orchestrator.system.sandbox.scratch import scratch_directory

NOTHING = Completed(0, b"", "exited", 0, False)
OLDEST = {"vitest": 2, "jest": 27, "mocha": 9}
STEM = re.compile(r"[^/.]+?(?=(\.|[_-](test|spec)\.)[^/]*$)")
PLANTED = """\
// @ts-nocheck
import {{ test }} from "vitest";
test("{name}", () => {{ throw new Error("planted"); }});
"""


class JavaScriptRunner(Runner):
    def __init__(self, directory: str, workshop: Workshop) -> None:
        self._directory, self._workshop, self._bench = directory, workshop, workshop.bench
        self._ownership = Ownership(directory, workshop)
        self._warm: dict[Path, tuple[ExitStack, dict[int, Session]]] = {}

    @property
    def directory(self) -> str:
        return self._directory

    def identity(self) -> str:
        root = self._workshop.packages(self._bench.base_tree).root_of(self._directory)
        probe = digest(*(path.read_bytes() for path in sorted(INJECTED.iterdir())))
        furnishing = digest(self._workshop.settings.setup, self._bench.included)
        return f"{probe} {furnishing} {self._workshop.dependencies.identity(root)}"

    def role(self, path: str, change: FileChange) -> Role:
        return self._ownership.role(path, change)

    def observations(self, candidate: Candidate) -> Iterable[Observation]:
        return self._ownership.observations(candidate)

    def is_isolated(self, path: str) -> bool:
        return self._ownership.is_isolated(path)

    def _steps(self, tree: str) -> tuple[Step, ...]:
        """A change that leaves no runner in the script has the base's tests run all the same."""
        plans = (self._workshop.suites(each).get(self._directory) for each in (tree, self._bench.base_tree))
        return next((plan.steps for plan in plans if plan), ())

    def bond(self, checkout: Worktree, name: str) -> Mapping[str, bytes]:
        """The other runners have their test planted from inside the process."""
        step = next((each for each in self._steps(checkout.tree) if each.kind == "vitest"), None)
        packages = self._workshop.packages(checkout.tree)
        inside = [path for path in packages.listing if path.startswith(posixpath.join(self._directory, ""))]
        tests = list(filter(TEST_SUFFIX.search, own_tests(packages, packages.at(self._directory)) or inside))
        if not step or not tests:
            return {}
        # Named and placed like most of the tests, so that the project's own patterns take it in.
        named = [path for path in tests if any(word in path for word in step.call.words)] or tests
        places = Counter(STEM.sub(name, path, count=1) for path in named)
        return {places.most_common(1)[0][0]: PLANTED.format(name=name).encode()}

    @contextmanager
    def warm(self, checkout: Worktree) -> Iterator[None]:
        with ExitStack() as sessions:
            self._warm[checkout.path] = sessions, {}
            sessions.callback(self._warm.pop, checkout.path)
            yield

    def run(self, checkout: Worktree, request: Request) -> Results:
        steps = self._steps(checkout.tree)
        if not steps or not (checkout.path / self._directory).is_dir():
            return Results(NOTHING)
        launch = self._workshop.launch(checkout, self._directory)
        started = time.monotonic()
        if failure := self._workshop.build(checkout, self._directory):
            if failure.exit_code in CANNOT_START:
                return Results(failure, problem="the build that comes before them could not start")
            return Results(failure, broken={self._directory or ".": tail(failure.output)})
        built = time.monotonic() - started if self._workshop.builds(checkout.tree, self._directory, True) else 0
        results = Results(replace(NOTHING, seconds=built), build_seconds=built)
        for index, step in enumerate(steps):
            label = f"[{step.call.script} {index + 1}]" * bool(index)
            if own := share(request, label, len(steps)):
                results = joined(results, self._run_step(checkout, launch, index, own), label)
            if request.bail and any(row.outcome == "failed" for row in results.rows):
                break
        is_changed = checkout.tree != self._bench.base_tree and self._workshop.dependencies.is_changed(self._directory)
        return replace(results, had_additions=is_changed)

    def _run_step(self, checkout: Worktree, launch: Launch, index: int, request: Request) -> Results:
        step = self._steps(checkout.tree)[index]
        package = None if step.kind in ("node", "script") else installed(checkout.path, self._directory, step.kind)
        if step.kind in OLDEST and not package:
            return Results(NOTHING, problem=f"its script runs {step.kind}, which is not among its dependencies")
        major = version_of(package).partition(".")[0] if package else ""
        if step.kind == "script" or (major.isdecimal() and int(major) < OLDEST[step.kind]):
            return self._run_opaque(checkout, launch, step, request)
        is_built = bool(self._workshop.builds(checkout.tree, self._directory, True))
        kept, sessions = self._warm.get(checkout.path, (None, {}))
        with ExitStack() as brief:
            is_warm = kept is not None and self._can_reload(checkout.tree, step)
            if index not in sessions or not sessions[index].is_alive:
                resources = kept if kept and is_warm else brief
                sessions[index] = self._start(checkout, launch, step, package, request, is_warm, resources)
            report, completed = sessions[index].ask(request)
        return report.close(completed, is_built)

    @once
    def _is_common_js(self, tree: str) -> bool:
        package = self._workshop.packages(tree).at(self._directory)
        tests = own_tests(self._workshop.packages(tree), package)
        return package.manifest.get("type") != "module" and not any(path.endswith((".mjs", ".mts")) for path in tests)

    def _can_reload(self, tree: str, step: Step) -> bool:
        """Mocha runs tests in its own process, which cannot load an ES module a second time."""
        return step.kind != "mocha" or self._is_common_js(tree)

    def _start(
        self,
        checkout: Worktree,
        launch: Launch,
        step: Step,
        package: Path | None,
        request: Request,
        is_warm: bool,
        resources: ExitStack,
    ) -> Session:
        options, targets = arguments.options_and_targets(step.kind, self._expanded(launch, step))
        scratch, real = launch.cwd / "node_modules" / ".cache" / "swarm", package and package.resolve()
        options += [f"--cacheDirectory={scratch}"] * (step.kind == "jest")
        fields: dict[str, object] = {
            "runner": step.kind,
            "package": str(real),
            "scratch": str(scratch),
            "warm": is_warm,
        }
        fields["sources"] = self._workshop.compiled_tests(checkout, self._directory)
        directory = resources.enter_context(scratch_directory())
        job = Job.create(
            directory, self._bench, checkout.path, request.watch, options=options, targets=targets, **fields
        )
        words = ["node", *step.node_options, *arguments.command(step.kind, real, options)]
        session = Session(self._bench, job, replace(launch, env={**launch.env, **step.call.env}), words, is_warm)
        resources.callback(session.close)
        return session

    def _expanded(self, launch: Launch, step: Step) -> list[str]:
        """Patterns and substitutions mean what the shell makes of them."""
        words = " ".join(step.call.raw)
        if not re.search(r"[*?$`\[]", words):
            return list(step.call.words)
        completed = self._workshop.run(launch, ["/bin/sh", "-c", rf"printf '%s\0' {words} 2>/dev/null"])
        return completed.output.decode(errors="replace").split("\0")[:-1]

    def _run_opaque(self, checkout: Worktree, launch: Launch, step: Step, request: Request) -> Results:
        """A runner that Swarm cannot read is one test, which passes or fails by its exit code."""
        with scratch_directory() as directory:
            watching = observer(self._bench, checkout.path, directory, request.watch, launch.env)
            access = replace(launch.access, writable=(*launch.access.writable, directory))
            id = f"{posixpath.join(self._directory, MANIFEST)}::{step.call.script}"
            seconds = min(request.seconds, request.patience(id)) if request.only else request.seconds
            completed = self._workshop.run(
                Launch(launch.cwd, watching.env, access), ["/bin/sh", "-c", step.text], seconds
            )
            covered = {id: [request.watch[slot] for slot in watching.reached()]}
        if completed.exit_code in CANNOT_START:
            return Results(completed, problem=f"`{step.text}` could not start")
        hung = completed.ending == "timeout" and seconds < request.seconds
        file, _, name = id.partition("::")
        row = Row(file, name, "passed", completed.seconds, hung=hung, starts_processes=True)
        row = row if passed(completed) else replace(row, outcome="failed", detail=tail(completed.output))
        return Results(replace(completed, ending="stopped") if hung else completed, [row], covered=covered)
