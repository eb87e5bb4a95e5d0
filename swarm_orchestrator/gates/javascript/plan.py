"""What a package's `test` script really runs: the builds that come first, and then its test runners."""

import json
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Literal

from swarm_orchestrator.gates.javascript.packages import Package, Packages, owner
from swarm_orchestrator.gates.javascript.roles import is_code_file, is_test
from swarm_orchestrator.gates.javascript.scripts import Call, calls

Kind = Literal["node", "vitest", "jest", "mocha", "script"]

RUNNERS: tuple[Kind, ...] = ("vitest", "jest", "mocha")
RUNNER_PROGRAM = re.compile(r"(?:.*/)?_?(vitest|jest|mocha)(?:\.[cm]?js)?")
OTHER_RUNNERS = frozenset({"ava", "tap", "tape", "uvu", "borp", "jasmine", "qunit", "lab", "bun", "react-scripts"})
IN_A_BROWSER = frozenset({"playwright", "cypress", "karma", "wdio", "testcafe", "web-test-runner", "wtr"})
CHECKERS = frozenset(
    {"eslint", "prettier", "biome", "xo", "standard", "semistandard", "ts-standard", "oxlint", "oxfmt", "jshint"}
    | {"tsd", "tstyche", "vue-tsc", "svelte-check", "stylelint", "tslint", "knip", "publint", "attw", "size-limit"}
)
READABLE = frozenset({"xo", "standard", "semistandard", "ts-standard", "oxlint", "jshint", "tsd", "vue-tsc", "tslint"})
WELL_KNOWN = frozenset({"tsc", "eslint", "prettier", "biome"})
OWN_SCRIPTS = ("lint", "typecheck", "type-check")
CHECKING_SCRIPT = re.compile(r"lint|format|prettier|style|type|check")
NODE_VALUED = re.compile(
    r"-[rC]|--(import|require|(experimental-)?loader|conditions|env-file|test-(reporter.*|\w+-pattern|concurrency"
    r"|timeout|shard|coverage-\w+))"
)
# With no TypeScript to compile, borp is node:test on these.
BORP_FILES = "$(find . -name node_modules -prune -o -name '*.test.js' -print -o -name '*.test.[cm]js' -print)"
TEST_SCRIPTS = ("test", "test:unit", "unit")


@dataclass(frozen=True)
class Step:
    kind: Kind
    call: Call
    """For a known runner, its words are the runner's arguments."""
    node_options: tuple[str, ...] = ()

    @property
    def text(self) -> str:
        """As a worker would type it."""
        program = {"node": "node --test", "vitest": "vitest run", "script": ""}.get(self.kind, self.kind)
        env = {"NODE_OPTIONS": " ".join(self.node_options)} if self.node_options else {}
        return Call((*program.split(), *self.call.raw), "", {**env, **self.call.env}).text


@dataclass(frozen=True)
class Plan:
    builds: tuple[Call, ...] = ()
    steps: tuple[Step, ...] = ()
    not_run: tuple[str, ...] = ()


def is_check(call: Call, packages: Packages, package: Package) -> bool:
    if call.program == "tsc" and ("--noEmit" in call.words or len(call.words) == 1):
        config = packages.read(package.join("tsconfig.json"))
        if "--noEmit" in call.words or re.search(rb'^\s*[^/\n]*"noEmit"\s*:\s*true', config, re.MULTILINE):
            return True
    return call.program in CHECKERS or bool(CHECKING_SCRIPT.search(call.script) and "build" not in call.script)


def is_readable(check: Call) -> bool:
    """Does it become a static gate?"""
    is_wanted = check.program in READABLE or check.script in OWN_SCRIPTS
    return check.program in WELL_KNOWN or (is_wanted and not re.search(r"fix|write", check.script))


def plan_of(packages: Packages, package: Package) -> Plan:
    written = next(filter(None, (calls(package.scripts, name) for name in TEST_SCRIPTS)), [])
    own = [call for call in written if not call.spreads]
    known = [_known_step(call, packages, package) for call in own]
    checks = [at for at, call in enumerate(own) if not known[at] and is_check(call, packages, package)]
    others = [at for at in range(len(own)) if not known[at] and at not in checks]
    not_run = [at for at in others if own[at].program in IN_A_BROWSER]
    others = [at for at in others if at not in not_run]
    not_run += [at for at in checks if not is_readable(own[at])]
    opaque = [at for at in others if own[at].program in OTHER_RUNNERS]
    if not any(known) and not opaque and own == written:
        opaque = [at for at in others[-1:] if own[at].program != "tsc" and "build" not in own[at].script]
    steps = {at: step for at, step in enumerate(known) if step} | {at: Step("script", own[at]) for at in opaque}
    if not steps:
        return Plan((), () if own != written else tuple(_unscripted(packages, package)), _texts(own, not_run))
    builds = [own[at] for at in others if at < min(steps)] or _unscripted_build(packages, package)
    not_run += [at for at in others if at > min(steps) and at not in steps]
    return Plan(tuple(builds), tuple(steps[at] for at in sorted(steps)), _texts(own, not_run))


def _texts(written: Sequence[Call], places: Sequence[int]) -> tuple[str, ...]:
    return tuple(written[at].text for at in sorted(places))


def _known_step(call: Call, packages: Packages, package: Package) -> Step | None:
    if found := RUNNER_PROGRAM.fullmatch(call.words[0]):
        kind = next(each for each in RUNNERS if each == found[1])
        arguments = [word for word in call.raw[1:] if kind != "vitest" or word not in ("run", "watch", "dev")]
        return None if call.words[1:2] in (("bench",), ("typecheck",)) else Step(kind, replace(call, raw=(*arguments,)))
    is_plain = all(word in ("-C", "--coverage", "--check-coverage") for word in call.words[1:])
    if call.program == "borp" and is_plain and package.join("tsconfig.json") not in packages.listing:
        return Step("node", replace(call, raw=(BORP_FILES,)))
    if call.program not in ("node", "tsx"):
        return None
    options, rest = split_node_words(call.raw[1:])
    options = ["--import=tsx"] * (call.program == "tsx") + options
    if "--test" in options or (len(rest) == 1 and b"node:test" in packages.read(package.join(rest[0]))):
        return Step("node", replace(call, raw=(*(each for each in options if each != "--test"), *rest)))
    if rest and RUNNER_PROGRAM.fullmatch(rest[0]) and "node_modules" in rest[0]:
        at = call.raw.index(rest[0])
        step = _known_step(replace(call, raw=call.raw[at:]), packages, package)
        return step and replace(step, node_options=tuple(split_node_words(call.words[1:at])[0]))
    return None


def split_node_words(words: Sequence[str]) -> tuple[list[str], list[str]]:
    """Node's options, each as one word, and the rest."""
    options: list[str] = []
    rest: list[str] = []
    remaining = iter(words)
    for word in remaining:
        if NODE_VALUED.fullmatch(word):
            options.append({"-r": "--require", "-C": "--conditions"}.get(word, word) + "=" + next(remaining, ""))
        else:
            (options if word.startswith("-") else rest).append(word)
    return options, rest


def own_tests(packages: Packages, package: Package) -> list[str]:
    directories = [each.directory for each in packages.projects]
    tests = (path for path in packages.listing if is_code_file(path) and is_test(path) and "node_modules/" not in path)
    return [path for path in tests if owner(path, directories) == package.directory]


def _unscripted(packages: Packages, package: Package) -> Iterator[Step]:
    """With no script, the runner that the package declares or its tests import."""
    tests = own_tests(packages, package)
    declared = [kind for kind in RUNNERS if kind in package.dependencies]
    if tests and declared:
        yield Step(declared[0], Call((), "test"))
    elif tests and not set(tests).isdisjoint(packages.clone.mentions(packages.tree, ["node:test"])):
        yield Step("node", Call((), "test"))


def is_built(packages: Packages, package: Package) -> str | None:
    """The untracked directory from which others import it, if its `build` script has to make that."""
    entries = json.dumps([package.manifest.get(key) for key in ("exports", "main", "bin")])
    places = dict.fromkeys(re.findall(r'"(?:\./)?([\w.-]+)/[^"]*"(?!:)', entries))
    missing = (each for each in places if not any(path.startswith(package.join(each, "")) for path in packages.listing))
    return next(missing, None) if "build" in package.scripts else None


def _unscripted_build(packages: Packages, package: Package) -> list[Call]:
    """Many projects leave it to CI to build before it tests."""
    if not (output := is_built(packages, package)):
        return []
    words = [f"./{output}", *(f"{verb}{quote}{package.name}{quote}" for verb in ("from ", "(") for quote in "'\"")]
    is_needed = not set(own_tests(packages, package)).isdisjoint(packages.clone.mentions(packages.tree, words))
    return build_of(packages, package) if is_needed else []


def build_of(packages: Packages, package: Package) -> list[Call]:
    written = calls(package.scripts, "build")
    return [call for call in written if not call.spreads and not is_check(call, packages, package)]


def suites(packages: Packages) -> dict[str, Plan]:
    """By directory. A workspace's root that has a runner but no tests of its own runs its members'."""
    plans = {each.directory: plan for each in packages.projects if (plan := plan_of(packages, each)).steps}
    covering = {each for each in plans if not own_tests(packages, packages.at(each))}
    return {
        each: plan
        for each, plan in plans.items()
        if packages.root_of(each) not in covering or packages.root_of(each) == each
    }
