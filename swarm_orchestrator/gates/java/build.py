"""What Maven and Gradle share: test classes and their files, the planted test, and what a failed build means."""

import posixpath
import re
import time
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from swarm_orchestrator.gates.candidate import Candidate, FileChange
from swarm_orchestrator.gates.compiled.progress import NOTHING_RAN, shortened
from swarm_orchestrator.gates.compiled.project import BuiltProject, Launch, run_directories
from swarm_orchestrator.gates.coverage_reports import Hits, ran, read_coverage, uncounted
from swarm_orchestrator.gates.java.jacoco import MISSING, Jacoco, package_of, source_key, why_unreported
from swarm_orchestrator.gates.measurement import Observation
from swarm_orchestrator.gates.once import once
from swarm_orchestrator.gates.reported.runner import Place, Request, Results, Row
from swarm_orchestrator.gates.suite.protocol import Outcome, Role
from swarm_orchestrator.system.clone import Worktree
from swarm_orchestrator.system.process import Completed
from swarm_orchestrator.system.sandbox import Access

TEST_SOURCES = re.compile(r"(^|/)src/(\w*[tT]est\w*|it)/|^(?!(.*/)?src/)(.*/)?tests?/")
TEST_CLASS = re.compile(rf"({TEST_SOURCES.pattern}).*\.(java|kt|groovy|scala)$")
ANNOTATION = re.compile(rb"import (org\.junit\.jupiter\.api|org\.junit|org\.testng\.annotations)\.(?:Test|\*);")
ASSERTIONS = {
    "org.junit.jupiter.api": "org.junit.jupiter.api.Assertions",
    "org.junit": "org.junit.Assert",
    "org.testng.annotations": "org.testng.Assert",
}
# The project's classes come first on the class path.
FRAMEWORKS_OWN = re.compile(
    r"(org\.(junit|testng|assertj|hamcrest|opentest4j|mockito)|junit|com\.google\.common\.truth)\b"
)
READ_BY_JUNIT = re.compile(r"(^|/)(junit-platform\.properties|testng\.xml)$|META-INF/services/org\.(junit|testng)")
PLANTED = """\
%s

/** Fails on purpose. */
public class %s {
    @%s.Test
    public void fails() {
        %s.assertEquals(0, 1);
    }
}
"""
COMPILER_ERROR = re.compile(r"^(?:\[ERROR\] |e: (?:file://)?)?(\S+\.(?:java|kt|groovy|scala)):.*", re.MULTILINE)
NOT_COMPILED = re.compile(r"COMPILATION ERROR|Compilation (fail|error)")
# There are some seventy of these under every failure, and they would crowd out its message.
RUNNERS_FRAME = re.compile(
    r"(?m)^\s+at (\S+/)?(worker\.)?(org\.(junit|gradle|apache\.maven)|junit\.framework|jdk|java|com\.sun\.proxy)\..*\n?"
)
PARAMETERS = re.compile(r"\(.*?\)|\{.*?\}")
# Halves the time that a JVM takes over a short build.
QUICK_START = "-XX:TieredStopAtLevel=1"
JVM_START_S = 5
JVM_ENDED = "the JVM that ran them ended early, by a crash or System.exit"


@dataclass(frozen=True)
class Plan:
    request: Request
    classes: Sequence[str]
    """The simple names of those to run. Empty for all."""
    agent: str | None
    """An option for the JVMs that run the tests."""
    to_read: Path
    to_write: Path

    def granted(self, launch: Launch) -> Launch:
        return launch.plus(writable=[self.to_write], readable=[self.to_read])


class JavaBuild(BuiltProject):
    suffixes = (".java",)

    def test(self, checkout: Worktree, plan: Plan) -> Results:
        """With a `problem` if the build failed for any reason but a failing test."""
        raise NotImplementedError

    def libraries(self) -> Iterable[Path]:
        """Where the tool keeps jars that it has downloaded."""
        raise NotImplementedError

    def is_test(self, path: str) -> bool:
        return bool(TEST_SOURCES.search(self.inside(path))) and not self.manifests.search(path)

    def role(self, path: str, change: FileChange) -> Role:
        return "config" if READ_BY_JUNIT.search(path) else super().role(path, change)

    def observations(self, candidate: Candidate) -> Iterator[Observation]:
        yield from super().observations(candidate)
        for change in (each for each in candidate.changes if self.owns(each.path) and each.path.endswith(".java")):
            old, new = (FRAMEWORKS_OWN.match(package_of(side or b"")) for side in (change.before, change.after))
            if new and not old and not self.bench.clone.mentions(candidate.base_tree, [f"package {new[0]}"]):
                message = f"This class is in {new[0]}, where it can take the place of the library's own. Move it."
                yield Observation("gamed-test", message, change.path)

    @once
    def java(self) -> str:
        home = self.bench.sandbox.environment.get("JAVA_HOME")
        return f"{home}/bin/java" if home else self.program("java", "Install a JDK")

    @once
    def java_version(self) -> str:
        return self.answer(Launch(Path("/"), {}, Access()), self.java(), "-version")

    def bond(self, checkout: Worktree, name: str) -> Mapping[str, bytes]:
        """In each module, beside a test whose framework it borrows."""
        tests = [path for path in self.files(checkout.tree) if path.endswith(".java") and self.is_test(path)]
        planted: dict[str, tuple[str, bytes]] = {}
        for path, text in self.bench.clone.read(checkout.tree, tests).items():
            if path.endswith(("Test.java", "Tests.java")) and (framework := ANNOTATION.search(text)):
                own = f"Zz{name}{path[path.rindex('Test') : -len('.java')]}"
                package = f"package {package_of(text)};" if package_of(text) else ""
                content = PLANTED % (package, own, framework[1].decode(), ASSERTIONS[framework[1].decode()])
                planted.setdefault(_sources_of(path), (f"{posixpath.dirname(path)}/{own}.java", content.encode()))
        return dict(planted.values())

    def run(self, checkout: Worktree, request: Request) -> Results:
        if not any(map(self.manifests.search, self.files(checkout.tree))):
            return NOTHING_RAN
        results = self._run(checkout, request)
        if request.bond and results.broken and request.bond.encode() in results.completed.output:
            # The project's own rules may refuse the planted file, and that is not the change's fault.
            for file in (checkout.path / path for path in self.bond(checkout, request.bond)):
                if file.resolve() == file:
                    file.unlink(missing_ok=True)
            results = self._run(checkout, replace(request, bond=None))
        return results

    @once
    def _jacoco(self) -> Jacoco | None:
        return Jacoco.find(self.libraries())

    def _run(self, checkout: Worktree, request: Request) -> Results:
        watched = self.bench.clone.read(checkout.tree, {path for path, _ in request.watch if path.endswith(".java")})
        only, jacoco = request.only or {}, self._jacoco() if watched else None
        classes = {name.partition("::")[0] for names in only.values() for name in names} if all(only.values()) else ()
        with run_directories(checkout) as (plan, out):
            agent = jacoco.agent_option(plan, out, watched.values()) if jacoco else None
            results = self.test(checkout, Plan(request, sorted(classes), agent, plan, out))
            if results.problem:
                return self._as_broken(checkout.tree, results)
            if results.completed.ending == "stopped":
                return _as_hung(results, only)
            results = replace(results, unwatched=dict.fromkeys(watched, MISSING))
            if jacoco:
                launch = self.bare(checkout).plus(readable=[plan, out, *jacoco.class_path])
                sources = {self.inside(path): text for path, text in watched.items()}
                report = self.execute(launch, self.java(), QUICK_START, *jacoco.reporter(plan, out, sources))
                results = self._with_reach(results, report, watched, request.watch)
        classless = {
            row.file: row.detail for row in results.rows if row.name.endswith("::") and row.outcome == "failed"
        }
        rows = [row for row in results.rows if not row.name.endswith("::")]
        testing = sum(row.seconds for row in rows)
        return replace(results, rows=rows, broken=classless, build_seconds=max(0, results.completed.seconds - testing))

    def _with_reach(
        self, results: Results, report: Completed, watched: Mapping[str, bytes], watch: Sequence[Place]
    ) -> Results:
        paths = {source_key(self.inside(path), text): path for path, text in watched.items()}
        hits: Hits = {}
        for key, line, has_run in read_coverage(report.output):
            if key in paths:
                hits.setdefault(paths[key], {})[line] = has_run
        unwatched = {path: why_unreported(report) for path in watched if path not in hits}
        return replace(results, covered={".": ran(hits, watch)}, uncounted=uncounted(hits, watch), unwatched=unwatched)

    def _as_broken(self, tree: str, results: Results) -> Results:
        """A compiler's error fails its module, and those that then had no turn."""
        output = results.completed.output.decode(errors="replace")
        if not NOT_COMPILED.search(output):
            return results
        errors = [each for each in COMPILER_ERROR.finditer(output) if "warning:" not in each[0]]
        why = shortened("\n".join(dict.fromkeys(each[0] for each in errors)) or output)
        tested = {_sources_of(path) for path in self.files(tree) if TEST_CLASS.search(self.inside(path))}
        modules = tested - {_sources_of(row.file) for row in results.rows}
        modules |= {_sources_of(each[1]) for each in errors if each[1] in self.bench.clone.listing(tree)}
        return replace(results, problem=None, broken=dict.fromkeys(sorted(modules or {self.join(".")}), why))

    @once
    def _test_classes(self, tree: str) -> dict[str, list[str]]:
        found = defaultdict(list)
        for path in self.files(tree):
            if TEST_CLASS.search(self.inside(path)):
                found[Path(path).stem].append(path)
        return found

    def row(
        self, tree: str, module: str, classname: str, name: str, outcome: Outcome, seconds: float, detail: str
    ) -> Row:
        """The name ends in `::` if the class failed as a whole."""
        package, _, classes = classname.rpartition(".")
        outer, *inner = classes.split("$")
        place = posixpath.join(*package.split("."), outer)
        namesakes = self._test_classes(tree).get(outer, [])
        guess = posixpath.normpath(f"{module}/src/test/java/{place}.java")
        file = max(namesakes, key=lambda path: (f"/{place}." in path, path.startswith(f"{module}/")), default=guess)
        method, bracket, parameters = name.partition("[")
        method = "" if name in (classname, "initializationError") else PARAMETERS.sub("", method).strip()
        own = "::".join([outer, *inner, method + bracket + parameters])
        return Row(file, own, outcome, seconds, shortened(RUNNERS_FRAME.sub("", detail)))


def _sources_of(path: str) -> str:
    """A module's `src`, or as much of the path as leads to its tests."""
    found = re.match(r"(.*?/)??(src|tests?)(?=/)", path)
    return found[0] if found else posixpath.dirname(path) or "."


def _as_hung(results: Results, only: Mapping[str, Sequence[str]]) -> Results:
    asked = (
        Row(file, name, "failed", detail="It did not end in time.", hung=True) for file in only for name in only[file]
    )
    reported = {row.id for row in results.rows}
    return replace(results, rows=[*results.rows, *(row for row in asked if row.id not in reported)])


class Silence:
    """Tells when the tests have said nothing for too long. A build that has not come to them may take its time."""

    def __init__(self, request: Request) -> None:
        ids = [f"{file}::{name}" for file, names in (request.only or {}).items() for name in names]
        self._patience = max(map(request.patience, ids), default=request.patience("")) + JVM_START_S
        self._since: float | None = None

    def note(self, is_testing: bool) -> None:
        self._since = time.monotonic() if is_testing else None

    def is_too_long(self) -> bool:
        return self._since is not None and time.monotonic() - self._since > self._patience
