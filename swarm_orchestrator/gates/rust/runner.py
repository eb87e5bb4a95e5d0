"""`cargo test`: build, list each program's tests, run them, then run the doctests."""

import os
import posixpath
import re
import shlex
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from swarm_orchestrator.base.errors import Cancelled, SwarmError
from swarm_orchestrator.gates.compiled.progress import NOTHING_RAN, Program, Progress, gathered, shortened
from swarm_orchestrator.gates.compiled.project import Launch, is_wanted, run_directories
from swarm_orchestrator.gates.coverage_reports import ran
from swarm_orchestrator.gates.custom.junit_suite import reports_in
from swarm_orchestrator.gates.grammar.inline_tests import with_tests_of
from swarm_orchestrator.gates.once import once
from swarm_orchestrator.gates.reported.runner import Request, Results, Row
from swarm_orchestrator.gates.rust import doctests
from swarm_orchestrator.gates.rust.libtest import STARTER, Stream
from swarm_orchestrator.gates.rust.llvm import MISSING, Llvm
from swarm_orchestrator.gates.rust.workspace import Target, Workspace, kind_of
from swarm_orchestrator.gates.suite.obstacles import tail
from swarm_orchestrator.system.clone import Worktree
from swarm_orchestrator.system.process import Completed

# A test program prints JSON only with these. Nothing is compiled with them but doctests.
UNSTABLE = "RUSTC_BOOTSTRAP=1"
AS_JSON = ("-Zunstable-options", "--format=json", "--report-time")
DOC, DOCTESTS = "doc ", "doctests"
# One for each macro that a change could redefine.
PLANTED = "\n#[cfg(test)] mod zz_%s { #[test] fn equal() { assert_eq!(0, 1) } #[test] fn holds() { assert!(false) } }\n"
MAX_NAMED = 2000

Listing = dict[Target, dict[str, Row]]


class CargoRunner(Workspace):
    def identity(self) -> str:
        return f"{self._base_compiler()} {self.options()}"

    @once
    def _base_compiler(self) -> str:
        base = self.bench.base_tree
        return self.compiler(self.bench.clone.checkout(base)) if self.files(base) else ""

    @once
    def llvm(self, checkout: Worktree) -> Llvm | None:
        return Llvm.find(self, checkout)

    @once
    def listing(self, tree: str) -> Listing:
        """Filled by the tree's first run, so that later ones build only what they need."""
        return {}

    def bond(self, checkout: Worktree, name: str) -> Mapping[str, bytes]:
        """None: a test in a new file would have a process to itself, so `run` plants one in each program."""
        return {}

    def is_isolated(self, path: str) -> bool:
        """Each file in a package's `tests` is a program."""
        directory = posixpath.dirname(path)
        manifest = posixpath.join(posixpath.dirname(directory), "Cargo.toml")
        is_a_program = posixpath.basename(directory) == "tests" and manifest in self.files(self.bench.base_tree)
        declared = self.read_manifests(self.bench.base_tree).get(manifest, b"")
        return is_a_program and b"autotests" not in declared and b"[[test]]" not in declared

    def holds_inline_tests(self, path: str) -> bool:
        return not self.is_test(path)

    def splice(self, path: str, code: bytes, tests: bytes) -> bytes:
        if not path.endswith(".rs") or with_tests_of(code, code).split() == with_tests_of(code, tests).split():
            return code
        return with_tests_of(code, tests)

    def run(self, checkout: Worktree, request: Request) -> Results:
        if self.join("Cargo.toml") not in self.files(checkout.tree):
            return NOTHING_RAN
        self.launch(checkout)
        try:
            targets = self.targets(checkout)
        except Cancelled:
            raise
        except SwarmError as error:
            completed = replace(NOTHING_RAN.completed, output=str(error).encode())
            return Results(completed, problem="Cargo cannot read the manifests")
        roots = {each.root for each in targets if each.is_tested and each.has_harness and request.bond}
        with _appended(checkout.path, roots, PLANTED % request.bond) as bonded:
            for is_serial in (False, True):
                with run_directories(checkout) as (plan, out):
                    run = _Run(self, checkout, request, plan, out, bonded)
                    results = run.results(is_serial)
                # Only with one thread does it show which test ended the process.
                if not any(sum(row.ended_the_run for row in each.rows.values()) > 1 for each in run.programs.values()):
                    break
        return results


@contextmanager
def _appended(root: Path, paths: set[str], text: str) -> Iterator[set[str]]:
    """Never through a link, since we write outside the sandbox."""

    def is_plain(path: str) -> bool:
        return (root / path).resolve() == root / path and (root / path).is_file() and not path.startswith("..")

    originals = {path: (root / path).read_bytes() for path in filter(is_plain, paths)}
    for path, content in originals.items():
        (root / path).write_bytes(content + text.encode())
    try:
        yield set(originals)
    finally:
        for path in filter(is_plain, originals):
            (root / path).write_bytes(originals[path])


def _script(path: Path, text: str) -> str:
    path.unlink(missing_ok=True)
    path.write_text(f"#!/bin/sh\n{text}\n")
    path.chmod(0o755)
    return str(path)


class _Run:
    def __init__(
        self, runner: CargoRunner, checkout: Worktree, request: Request, plan: Path, out: Path, bonded: set[str]
    ) -> None:
        self._runner, self._checkout, self._request, self._bonded = runner, checkout, request, bonded
        self._plan, self._out, self._llvm = plan, out, runner.llvm(checkout)
        self._is_measured = bool(self._llvm and request.watch)
        self._progress = Progress(runner, request)
        self._stream, self.programs = Stream(self._progress), self._progress.programs
        self._launch = self._prepared()

    def _prepared(self) -> Launch:
        """Every run is instrumented, watched or not, since a change of flags would build everything again."""
        launch = self._runner.launch(self._checkout).plus(writable=[self._out], readable=[self._plan])
        if not self._llvm:
            return launch
        wrapper = self._runner.beside(self._checkout, "instrumenting")
        if not wrapper.exists():
            _script(wrapper, 'exec "$@" -Cinstrument-coverage')
        return launch.plus({"RUSTC_WORKSPACE_WRAPPER": str(wrapper), "LLVM_PROFILE_FILE": os.devnull}, (), [wrapper])

    def _cargo(self, *options: str, env: Mapping[str, str] | None = None) -> Completed:
        argv = ["cargo", "test", "--message-format=json", *self._runner.options(), *options]
        return self._progress.follow(self._launch.plus(env), argv, self._stream.read)

    def _start(self, options: Sequence[str], commands: Mapping[str, str]) -> Completed:
        """Through Cargo, which gives each program its directory and variables. `commands` sets up each one's start."""
        branches = "\n".join(f"{shlex.quote(program)}) {command};;" for program, command in commands.items())
        host = re.findall(r"^host: (.*)", self._runner.compiler(self._checkout), re.MULTILINE)[0]
        variable = f"CARGO_TARGET_{re.sub(r'[-.]', '_', host).upper()}_RUNNER"
        # Cargo splits this variable at white space, so the script is found through PATH.
        _script(self._plan / "swarm-start", STARTER % branches)
        path = self._launch.env.get("PATH", self._runner.bench.sandbox.environment["PATH"])
        return self._cargo(*options, env={variable: "swarm-start", "PATH": f"{path}{os.pathsep}{self._plan}"})

    def _wanted(self, rows: Mapping[str, Row]) -> dict[str, Row]:
        only, without = self._request.only, self._request.without
        return {k: row for k, row in rows.items() if is_wanted(only, row.file, k) and row.id not in without}

    def results(self, is_serial: bool) -> Results:
        only, known = self._request.only, dict(self._runner.listing(self._checkout.tree))
        is_narrow = only is not None and all(only.values()) and bool(known)
        chosen = [word for target, rows in known.items() if is_narrow and self._wanted(rows) for word in target.options]
        chosen = [word for index, word in enumerate(chosen) if word != "--lib" or word not in chosen[:index]]
        completed = self._cargo(
            "--no-run", *(chosen or ["--lib"] * (is_narrow and any(each.kind == "lib" for each in known)))
        )
        if completed.ending != "exited":
            return Results(completed)
        if completed.exit_code:
            why = shortened("".join(dict.fromkeys(self._stream.errors))) or tail(completed.output)
            if not self._stream.errors and b"build command" not in completed.output:
                return Results(completed, problem="Cargo could not build them")
            return Results(completed, broken={self._runner.join("."): why.replace(f"{self._checkout.path}/", "")})

        built, selection = self._built(), chosen or ["--tests"]
        listing = known if is_narrow else self._list(built, selection)
        self._runner.listing(self._checkout.tree).update(listing)
        commands = {}
        for number, (program, target) in enumerate(built.items()):
            if wanted := self._wanted(listing.get(target, {})):
                self.programs[program] = Program(wanted, partial(Row, target.root, outcome="failed"))
                names = ["--exact", *wanted] if len(wanted) < min(len(listing[target]), MAX_NAMED) else []
                options = [*AS_JSON, *self._runner.test_options(), *["--test-threads=1"] * is_serial, *names]
                setting = f'export {UNSTABLE}; set -- "$@" {shlex.join(options)}' if target.has_harness else ":"
                commands[program] = f"{setting}; export LLVM_PROFILE_FILE={shlex.quote(self._counts(str(number)))}"
        if commands:
            completed = self._start(selection, commands)
        broken = self._settle(built)
        if completed.exit_code and completed.ending == "exited":
            return Results(completed, problem="Cargo could not start them")
        if completed.ending == "exited":
            completed = self._run_doctests(completed, broken)
        return self._with_reach(replace(gathered(completed, self.programs.values()), broken=broken), built)

    def _counts(self, name: str) -> str:
        return f"{self._out}/{name}/%m-%p.profraw" if self._is_measured else os.devnull

    def _built(self) -> dict[str, Target]:
        """The test programs, by path."""
        targets = {(each.root, each.kind, each.name): each for each in self._runner.targets(self._checkout)}
        found = {}
        for each in (each for each in self._stream.artifacts if each["executable"] and each["profile"]["test"]):
            root = os.path.relpath(each["target"]["src_path"], self._checkout.path)
            if target := targets.get((root, kind_of(each["target"]), each["target"]["name"])):
                found[each["executable"]] = target
        return dict(sorted(found.items(), key=lambda item: (item[1].root, item[1].name)))

    def _list(self, built: Mapping[str, Target], selection: Sequence[str]) -> Listing:
        files = self._runner.bench.clone.listing(self._checkout.tree)
        listing: Listing = {
            target: {} if target.has_harness else {target.name: Row(target.root, target.name, "failed", line=1)}
            for target in built.values()
        }

        def note(program: str, test: Mapping[str, Any]) -> None:
            path, name = self._runner.join(str(test.get("source_path"))), str(test.get("name"))
            line = test.get("start_line") if path in files and isinstance(test.get("start_line"), int) else None
            if program in built:
                listing[built[program]][name] = Row(path if line else built[program].root, name, "failed", line=line)

        self._stream.on_listed = note
        options = shlex.join([*AS_JSON[:2], "--list", *self._runner.test_options()])
        listed = [program for program, target in built.items() if target.has_harness]
        if listed:
            self._start(selection, dict.fromkeys(listed, f'export {UNSTABLE}; set -- "$@" {options}'))
        self._stream.on_listed = lambda program, test: None
        return listing

    def _settle(self, built: Mapping[str, Target]) -> dict[str, str]:
        broken: dict[str, str] = {}
        bond = self._request.bond
        for path, program in list(self.programs.items()):
            target, was_stopped = built[path], program.failed is None
            if not target.has_harness and program.has_started:
                program.start(target.name)
                if not was_stopped:
                    program.finish(target.name, "failed" if program.failed else "passed", 0, program.last_words)
            is_bonded = not bond or target.root not in self._bonded or f"zz_{bond}::equal" in program.expected
            if not (was_stopped or program.rows or program.running) or not (is_bonded or self._runner.test_options()):
                why = f"{program.last_words}\nThe test program ended before it ran its tests."
                broken |= {row.file: why for row in program.expected.values()}
                del self.programs[path]
                continue
            if target.has_harness and path not in self._stream.complete and not program.missing:
                program.expected[""] = Row(target.root, f"zz_{bond}", "failed")
            program.settle(was_stopped)
            program.expected.pop("", None)
        return broken

    def _run_doctests(self, so_far: Completed, broken: dict[str, str]) -> Completed:
        only, without = self._request.only, self._request.without
        libraries = [each for each in self._runner.targets(self._checkout) if each.has_doctests]
        asked = [name for names in (only or {}).values() for name in names if name.startswith(DOC)]
        is_whole = only is None or not all(only.values())
        if not libraries or not (asked or is_whole) or any(f"::{DOC}" in id for id in without):
            return so_far
        # Rustdoc splits a filter at white space.
        filters = [] if is_whole or DOC in asked else sorted({name.split()[1] for name in asked})
        counted = ["-Cinstrument-coverage", "-Zunstable-options", f"--persist-doctests={self._out}/programs"]
        rustdoc = f'{UNSTABLE} exec rustdoc "$@" {shlex.join(counted * self._is_measured)}'
        env = {"RUSTDOC": _script(self._plan / "swarm-rustdoc", rustdoc), "LLVM_PROFILE_FILE": self._counts(DOCTESTS)}
        program = self.programs[DOCTESTS] = Program({}, lambda name: Row("", name, "failed"))
        self._stream.current = DOCTESTS
        completed = self._cargo("--doc", "--no-fail-fast", "--", *AS_JSON, *filters, env=env)
        program.settle(completed.ending != "exited")
        program.rows = dict(self._placed_doctests(program.rows))
        is_explained = any(row.outcome == "failed" for row in program.rows.values())
        if completed.exit_code and completed.ending == "exited" and not is_explained:
            broken[libraries[0].root] = f"{program.last_words}\nThe doctests did not run."
        return completed

    def _placed_doctests(self, rows: Mapping[str, Row]) -> Iterator[tuple[str, Row]]:
        """Named without their lines, which any edit above them moves."""
        named = [found for name in rows if (found := doctests.NAME.fullmatch(name))]
        paths = {each["file"]: posixpath.normpath(self._runner.join(each["file"])) for each in named}
        sources = self._runner.bench.clone.read(self._checkout.tree, paths.values())
        for each in sorted(named, key=lambda each: (each["file"], int(each["line"]))):
            row, path, line = rows[each[0]], paths[each["file"]], int(each["line"])
            # With no_run, it is only compiled.
            outcome = "skipped" if each["manner"] == " - compile" and row.outcome == "passed" else row.outcome
            examples = doctests.examples(sources.get(path, b""), line)
            placed = Row(path, DOC + each["item"], outcome, row.seconds, row.detail, line, row.hung, examples=examples)
            yield each[0], placed

    def _with_reach(self, results: Results, built: Mapping[str, Target]) -> Results:
        watch = self._request.watch
        files = sorted({path for path, _ in watch})
        if not self._llvm or not watch:
            return replace(results, unwatched=dict.fromkeys(files, MISSING))
        # A test may start the project's own programs, and they count too.
        tools = sorted({each["executable"] for each in self._stream.artifacts if each["executable"]} - built.keys())
        examples = [str(each) for each in reports_in(self._out, "programs/*/rust_out")]
        plans = [(program, str(number), [program, *tools]) for number, program in enumerate(built)]
        covered: dict[str, list[tuple[str, int]]] = {}
        try:
            for key, name, objects in [*plans, (DOCTESTS, DOCTESTS, examples)]:
                hits = self._llvm.hits(self._checkout, self._launch, self._out / name, objects, files)
                reached = ran(hits, watch)
                for row in self.programs[key].rows.values() if key in self.programs else ():
                    covered[row.id] = reached
        except Cancelled:
            raise
        except SwarmError as error:
            return replace(results, unwatched=dict.fromkeys(files, str(error).partition(".")[0]))
        return replace(results, covered=covered)
