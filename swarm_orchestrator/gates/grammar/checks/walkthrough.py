"""The tests that a file registers, each with what a walk through it met."""

import ast
import json
import re
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cached_property, partial

from swarm_orchestrator.gates.grammar.checks.assertions import Claim, chain
from swarm_orchestrator.gates.grammar.checks.evaluation import Closure, Exit, Scope
from swarm_orchestrator.gates.grammar.checks.parameters import Marks, filled_in, junit_table, script_table
from swarm_orchestrator.gates.grammar.checks.surroundings import ASSERTING, RUNNERS, TEST_PATH, Files, is_inert
from swarm_orchestrator.gates.grammar.checks.tracing import Trace, Tracing, from_data
from swarm_orchestrator.gates.grammar.checks.values import (
    NOTHING,
    Value,
    applied,
    constant,
    index,
    mapping,
    symbol,
    written,
)
from swarm_orchestrator.gates.grammar.inline_tests import TEST_ATTRIBUTE, test_lines
from swarm_orchestrator.gates.grammar.languages import Family
from swarm_orchestrator.gates.grammar.listing import GO_TEST, GROUPING, JAVA_TEST, REGISTERING, plain, tests_in
from swarm_orchestrator.gates.grammar.lowering.expressions import KIND_OF_STRUCT
from swarm_orchestrator.gates.grammar.lowering.idioms import dotted
from swarm_orchestrator.gates.grammar.lowering.modules import DEFAULT_EXPORT, lowered
from swarm_orchestrator.gates.grammar.syntax import Tree, parse
from swarm_orchestrator.gates.suite.protocol import Check

HOOK = re.compile(
    r"(?:(?:t|test)\.)?(?:(?P<before>before|setup|suiteSetup)|after|teardown)(Each|All|Class)?", re.IGNORECASE
)
EXPECTED_TO_FAIL = ("fails", "failing", "todo", "expectFailure")
ABOUT_EQUALITY = re.compile(r"(?i:equal|reflexive|same.?instance|identical)|(\b|_)eq(\b|_)")
CONTEXT = symbol("t")


@dataclass(eq=False)
class Walked:
    """One run of one test."""

    title: str
    lines: range
    node: ast.AST
    is_blind: bool = False
    """It stands for rows that could not be read."""
    trace: Trace = field(default_factory=Trace)

    @cached_property
    def checks(self) -> list[Check]:
        return self.trace.checks()

    @cached_property
    def endings(self) -> tuple[str, ...]:
        """How the id that a runner gives it may end."""
        return tuple(joint + plain(self.title) for joint in ("::", "/", " "))


@dataclass
class _Group:
    before: list[Closure] = field(default_factory=list)
    after: list[Closure] = field(default_factory=list)
    waiting: list[Callable[[], None]] = field(default_factory=list)
    """A script's tests run once their group has been declared."""


def _lines(node: ast.stmt | ast.expr) -> range:
    first = min(each.lineno for each in (node, *getattr(node, "decorator_list", ())))
    return range(first, (node.end_lineno or node.lineno) + 1)


def _reflexive(claim: Claim) -> Claim:
    """Holding a value against itself is the very point of a test of the project's equality."""
    is_one = claim.relation == "==" and claim.values[0].is_project and claim.values[0].text == claim.values[1].text
    return replace(claim, relation="either", is_toothless=False) if is_one else claim


class _Walkthrough(Tracing):
    def __init__(self, path: str, family: Family, module: ast.Module, files: Files, wrapped: frozenset[str]) -> None:
        assigned = (
            target
            for node in ast.walk(module)
            if isinstance(node, ast.Assign | ast.AugAssign)
            for target in ast.walk(node.targets[0] if isinstance(node, ast.Assign) else node.target)
        )
        super().__init__(
            family,
            frozenset(each.id for each in assigned if isinstance(each, ast.Name) and isinstance(each.ctx, ast.Load)),
            wrapped,
        )
        self.path, self._files = path, files
        self.walked: list[Walked] = []
        self._groups, self._running, self._site = [_Group()], 0, range(0)
        self._modules: dict[str, Value] = {}
        self._mocked_modules = {
            str(getattr(node.args[0], "value", ""))
            for node in ast.walk(module)
            if isinstance(node, ast.Call)
            and node.args
            and re.fullmatch(r"(vi|jest)\.(doM|m)ock|(t\.)?mock\.module", dotted(node.func))
        }
        self._is_partly_real = bool(self._mocked_modules and re.search("Actual|importOriginal|'spy'", ast.dump(module)))

    def _required(self, specifier: str, importer: str) -> Value:
        if self.family == "go":
            package = specifier.rpartition("/")[2]
            return symbol(package) if is_inert(package, self.family) else symbol("<project>", is_project=True)
        if specifier in self._mocked_modules and not self._is_partly_real:
            self.trace.is_mocked = True
            return symbol("<mock>")
        if ASSERTING.fullmatch(specifier):
            return symbol("assert")
        if RUNNERS.fullmatch(specifier):
            return symbol(specifier.removesuffix(".js") if specifier.startswith(("expect", "should")) else "<runner>")
        if path := self._files.imported(importer, specifier):
            return self._helpers(path)
        library = specifier.removeprefix("node:")
        self.trace.calls += [symbol(specifier, is_project=True)] * bool(
            self._running and not is_inert(library, self.family)
        )
        return (
            symbol(library)
            if library.isidentifier() and is_inert(library, self.family)
            else symbol("<project>", is_project=True)
        )

    def _helpers(self, path: str) -> Value:
        if path not in self._modules:
            scope, content = Scope(path), self._files.read(path)
            self._modules[path] = Value("module", datum=scope)
            if path.endswith(".json"):
                try:
                    self._modules[path] = from_data(json.loads(content or b""))
                except ValueError:
                    self._modules[path] = symbol(path, is_project=True)
            elif module := lowered(path, content):
                self.run(module.body, scope)
                if (whole := scope.names.get(DEFAULT_EXPORT)) and whole.form in ("list", "name"):
                    self._modules[path] = whole
        return self._modules[path]

    def apply(self, function: Value, arguments: list[Value], node: ast.Call, scope: Scope, start: int | None) -> Value:
        self._site = _lines(node) if scope.path == self.path else self._site
        if function.text in ("require", "import") and arguments and arguments[0].is_text:
            return self._required(arguments[0].datum, scope.path)
        bodies = [each.datum for each in arguments if each.form == "function"]
        _, links = chain(function)
        name = ".".join(name for name, _ in links).replace("<runner>", "test").replace("test.test", "test")
        if bodies and self.family == "javascript" and (hook := HOOK.fullmatch(name)):
            (self._groups[-1].before if hook["before"] else self._groups[-1].after).append(bodies[0])
        elif bodies and (REGISTERING.fullmatch(name) if self.family == "javascript" else name == "t.Run"):
            self._register(name, dict(links), arguments, bodies[-1])
        else:
            return super().apply(function, arguments, node, scope, start)
        return NOTHING

    def _register(
        self, name: str, links: dict[str, tuple[Value, ...] | None], arguments: list[Value], body: Closure
    ) -> None:
        options = {
            str(key.datum)
            for each in arguments[1:]
            if each.form == "dict"
            for key, value in each.items
            if value.text != "False"
        }
        must_fail = any(each in links or each in options for each in EXPECTED_TO_FAIL)
        table = links.get("each") or links.get("for")
        for row in self.turns(script_table(table[0])) if table else [None]:
            title, given = written(arguments[0]), [CONTEXT]
            if row:
                spread = row.form != "dict" and "each" in links and (row.form == "list" or len(body.node.args.args) > 1)
                count = len(row.parts) if row.form == "list" else len(body.node.args.args)
                title, given = (
                    filled_in(title, row),
                    [index(row, constant(n)) for n in range(count)] if spread else [row],
                )
            run = partial(self.enter, body, [*given, CONTEXT] if row else given)
            if any(word in name for word in GROUPING):
                self._declare(run)
                continue
            walk = partial(
                self._walk, Walked(title, self._site, body.node, bool(self.blind)), run, list(self._groups), must_fail
            )
            walk() if self._running else self._groups[-1].waiting.append(walk)

    def _declare(self, body: Callable[[], object]) -> None:
        self._groups.append(_Group())
        with self.undone():
            body()
            for walk in self._groups[-1].waiting:
                walk()
        self._groups.pop()

    def _walk(self, test: Walked, body: Callable[[], Value], groups: Sequence[_Group], must_fail: bool = False) -> None:
        outer, groups = self.trace, () if self._running else groups
        self.trace = test.trace = Trace(
            replaced=set(outer.replaced), is_mocked=outer.is_mocked, provisos=list(outer.provisos)
        )
        self.walked.append(test)
        self._running += 1
        with self.undone():
            for hook in (each for group in groups for each in group.before):
                self.enter(hook, [CONTEXT])
            start = len(self.trace.claims)
            self.drop(body())
            if must_fail:
                self.disarm(start)
                self.claim([Claim("raises", (self.last_call(),))] * (self.family != "javascript"))
            for hook in (each for group in groups for each in group.after):
                self.enter(hook, [CONTEXT])
        if ABOUT_EQUALITY.search(test.title):
            self.trace.claims = [_reflexive(each) for each in self.trace.claims]
        self.trace.may_fail |= self.family == "go" and test.title.startswith("Fuzz")
        self._running -= 1
        self.trace = outer
        outer.own_checks += test.checks
        outer.calls += test.trace.calls
        outer.may_fail |= test.trace.may_fail
        outer.mentions_project |= test.trace.mentions_project

    def _marks(self, node: ast.FunctionDef, scope: Scope) -> Marks:
        calls = (each for each in node.decorator_list if isinstance(each, ast.Call))
        return {
            dotted(each.func): {str(own.arg): self.value(own.value, scope) for own in each.keywords} for each in calls
        }

    def _is_test(self, name: str, marks: Marks) -> bool:
        if self.family == "go":
            return bool(GO_TEST.fullmatch(name)) and name != "TestMain"
        is_marked = any(JAVA_TEST.match(f"@{each}") or TEST_ATTRIBUTE.match(f"#[{each}") for each in marks)
        return is_marked or (self.family == "java" and name.startswith("test") and not marks)

    def _method(self, node: ast.FunctionDef, scope: Scope) -> None:
        """A test that is declared as a function."""
        marks, closure = self._marks(node, scope), Closure(node, scope)
        for hook in filter(None, map(HOOK.fullmatch, [*marks, node.name] if self.family == "java" else ())):
            (self._groups[-1].before if hook["before"] else self._groups[-1].after).append(closure)
        if scope.path != self.path or not self._is_test(node.name, marks):
            return

        def provided(name: str) -> Value:
            source = self.value(ast.Name(name), scope)
            return self.enter(source.datum, []) if source.form == "function" else source

        def walk() -> None:
            expected = marks.get("should_panic", {}).get("value") or marks.get("Test", {}).get("expected")
            table = junit_table(marks, node, provided) if "ParameterizedTest" in marks else None
            for row in self.turns(table) if table else [None]:
                given = [index(row, constant(n)) if row else CONTEXT for n in range(len(node.args.args))]
                test = Walked(node.name, _lines(node), node, bool(self.blind))
                self._walk(test, partial(self.enter, closure, given), groups, bool(expected) or "should_panic" in marks)
                if expected:
                    test.checks.append(
                        Claim("raises", (next(reversed(test.trace.calls), NOTHING), expected)).as_check(1)
                    )

        groups = list(self._groups)
        self._groups[-1].waiting.append(walk)

    def step(self, node: ast.stmt, scope: Scope) -> Exit:
        if isinstance(node, ast.FunctionDef) and self.family != "javascript" and not self._running:
            self._method(node, scope)
        elif isinstance(node, ast.ClassDef) and self.family != "javascript":
            self._holder(node, scope)
        elif isinstance(node, ast.ClassDef):
            scope.names[node.name] = applied("class", symbol(node.name, is_project=True))
        return super().step(node, scope)

    def _holder(self, node: ast.ClassDef, scope: Scope) -> None:
        inner = scope.inner()
        for base in (self.value(each, scope) for each in node.bases):
            inner.names |= base.datum.names if base.form == "module" else {}
        self._declare(partial(self.run, node.body, inner)) if scope.path == self.path else self.run(node.body, inner)
        if self.family == "java":
            scope.names[node.name] = Value("module", datum=inner)
        if scope.path != self.path or self.family == "rust":
            # `use` and static imports bring them in.
            scope.names |= {name: each for name, each in inner.names.items() if name not in scope.names}

    def walk_through(self, module: ast.Module, text: str) -> Walked:
        # Mocha's tests share `this`.
        shared = Scope("", names={"self": mapping([(constant(KIND_OF_STRUCT), symbol("self", is_project=True))])})
        for path in self._files.beside(self.path, text) if self.family != "javascript" else ():
            if helpers := lowered(path, self._files.read(path)):
                self.run(helpers.body, shared)
        self._declare(partial(self.run, module.body, Scope(self.path, shared)))
        return Walked("", range(1, text.count("\n") + 2), module, is_blind=True, trace=self.trace)


def _only_tests(body: list[ast.stmt], lines: set[int]) -> list[ast.stmt]:
    """Of a Rust source file, whose other functions are the project and no helpers."""
    kept = [each for each in body if each.lineno in lines]
    return kept + [
        inner
        for each in body
        if isinstance(each, ast.ClassDef) and each not in kept
        for inner in _only_tests(each.body, lines)
    ]


def _as_written(tree: Tree, title: str, lines: range) -> Walked:
    """For a test that cannot be walked through, any change to its words counts as a lost check."""
    words = constant("".join("".join(tree.text.split("\n")[lines[0] - 1 : lines[-1]]).split()))
    trace = Trace([Claim("is written so", (words,))], [symbol("the project", is_project=True)])
    return Walked(title, lines, ast.Module([], []), trace=trace)


def walk_through(path: str, content: bytes, files: Files, wrapped: frozenset[str]) -> list[Walked]:
    """Its tests, and last the file as a whole. Nothing for a file in another language."""
    tree, module = parse(path, content), lowered(path, content)
    if tree is None:
        return []
    if module and tree.language.family == "rust" and not TEST_PATH.search(path):
        module = ast.Module(_only_tests(module.body, test_lines(tree)), [])
    walked = [_as_written(tree, "", range(1, tree.text.count("\n") + 2))]
    with suppress(RecursionError):
        if module:
            walkthrough = _Walkthrough(path, tree.language.family, module, files, wrapped)
            whole = walkthrough.walk_through(module, tree.text)
            walked = [*walkthrough.walked, whole]
    garbled = {line for lines in tree.errors for line in lines}
    sound = [each for each in walked[:-1] if garbled.isdisjoint(each.lines)]
    seen = {line for lines in {each.lines for each in sound} for line in lines}
    missed = (each for each in tests_in(path, content) if each.line not in seen)
    return [
        *sound,
        *(_as_written(tree, each.names[-1], range(each.line, each.last_line + 1)) for each in missed),
        walked[-1],
    ]
