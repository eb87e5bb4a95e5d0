"""What a walk through a test meets: its checks, its calls into the project, and its mocks."""

import ast
import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field, replace

from swarm_orchestrator.gates.grammar.checks.assertions import Claim, chain, claims, holding, is_failure, verifies
from swarm_orchestrator.gates.grammar.checks.evaluation import Closure, Evaluation, Exit, Guard, Scope
from swarm_orchestrator.gates.grammar.checks.surroundings import is_inert
from swarm_orchestrator.gates.grammar.checks.values import (
    NOTHING,
    Value,
    applied,
    constant,
    mapping,
    negated,
    rows,
    symbol,
    truth,
)
from swarm_orchestrator.gates.grammar.languages import Family, words
from swarm_orchestrator.gates.grammar.lowering.idioms import dotted
from swarm_orchestrator.gates.grammar.lowering.modules import DEFAULT_EXPORT
from swarm_orchestrator.gates.suite.protocol import Check

ITERATING = words("forEach map for_each flatMap")
AT_ONCE = words("then finally Promise assertAll assertDoesNotThrow doesNotThrow assertTimeout")
SKIPPING = re.compile(r"(t|self)\.([sS]kip(f|Now)?|todo)|([\w.]+\.)?(assume[A-Z]\w+|abort)")
REPLACING = re.compile(r".*\b(mock(Return|Resolved|Rejected|Implementation)\w*|returns|resolves|callsFake)")
CATCHES_ASSERTIONS = words("Throwable Error AssertionError AssertionFailedError")
PRINTING = re.compile(r"(console|fmt|log|t|System\.out)\.\w+|e?println|dbg")
PLANNING = re.compile(r"t\.plan|expect\.(assertions|hasAssertions)")
PLAIN = words("== != < <= true false contains near")
CAUGHT, TRYING = symbol("it throws"), symbol("trying")


@dataclass
class Trace:
    claims: list[Claim] = field(default_factory=list)
    calls: list[Value] = field(default_factory=list)
    """Those that may run the project."""
    mentions_project: bool = False
    replaced: set[str] = field(default_factory=set)
    """The functions that mocks stand in for."""
    is_mocked: bool = False
    has_a_plan: bool = False
    """It counts its assertions, and so fails if a callback that holds one is never called."""
    may_fail: bool = False
    """It does something that can fail it, though no check can be read from that."""
    provisos: list[Value] = field(default_factory=list)
    """What must hold for the rest of it not to be skipped."""
    own_checks: list[Check] = field(default_factory=list)
    """Those of the tests inside it."""

    def checks(self) -> list[Check]:
        said: Counter[str] = Counter()
        found = []
        for claim in self.claims:
            first = claim.as_check(1)
            # Only something that has state can answer the same question twice in two ways.
            said[first.text] += any(_is_a_method_call(each) for each in claim.values[0].within())
            found.append(claim.as_check(said[first.text]) if said[first.text] > 1 else first)
        if self.has_a_plan and (not self.claims or any(claim.conditions for claim in self.claims)):
            found.append(Claim("counts", (symbol("assertions"),)).as_check(1))
        return [*found, *self.own_checks]


def _is_a_method_call(value: Value) -> bool:
    return value.form == "call" and len(value.parts) == 1 and value.is_project


class Tracing(Evaluation):
    def __init__(self, family: Family, changing: frozenset[str], wrapped: frozenset[str]) -> None:
        """`changing` holds the variables that are assigned again somewhere. `wrapped` is from `newly_wrapped`."""
        super().__init__()
        self.family, self._changing, self._wrapped = family, changing, wrapped
        self._performed: ast.expr | None = None
        self.trace = Trace()
        self._failures = 0

    def unbound(self, name: str, is_the_projects: bool = False) -> Value:
        found = symbol(name, is_project=is_the_projects or not is_inert(name, self.family))
        self.trace.mentions_project |= found.is_project
        return found

    def claim(self, found: Sequence[Claim]) -> None:
        conditions = (*self.trace.provisos, *(each.condition for each in self.guards if each.is_shown))
        self.trace.mentions_project |= any(value.is_project for each in found for value in each.values)
        self.trace.claims += [replace(each, conditions=conditions) for each in found]

    def disarm(self, start: int) -> None:
        self.trace.claims[start:] = [replace(each, is_toothless=True) for each in self.trace.claims[start:]]

    def last_call(self) -> Value:
        return self.trace.calls[-1] if self.trace.calls else NOTHING

    def fail(self) -> None:
        """A failure says that the condition around it does not hold."""
        self._failures += 1
        guard = self.guards[-1] if self.guards else None
        if guard is None or guard.condition is CAUGHT:
            self.trace.may_fail |= guard is not None
            return
        guard.has_failed, was_shown, guard.is_shown = True, guard.is_shown, False
        if guard.condition is TRYING:
            self.claim([Claim("raises", (self.last_call(),))])
        else:
            self.claim(holding(negated(guard.condition), self.family != "javascript"))
        guard.is_shown = was_shown

    def attempt(self, node: ast.Try, scope: Scope) -> Exit:
        start = len(self.trace.claims)
        with self.under(*[Guard(TRYING, is_shown=False)] * bool(node.handlers)):
            exit = self.run(node.body, scope)
        tried, error = self.trace.claims[start:], applied("error", self.last_call())
        expects_it = any(each.relation == "raises" for each in tried)
        for handler in node.handlers:
            inner, failures, before = scope.inner(), self._failures, len(self.trace.claims)
            inner.names[handler.name or ""] = error
            with self.under(Guard(CAUGHT, is_shown=not expects_it)):
                self.run(handler.body, inner)
            caught = {dotted(each) for each in getattr(handler.type, "elts", ())}
            if self._failures == failures and (not caught or caught & CATCHES_ASSERTIONS):
                is_examined = len(self.trace.claims) > before
                self.trace.claims[start : start + len(tried)] = [
                    replace(each, is_toothless=not (each.relation == "raises" and is_examined)) for each in tried
                ]
            exit = None
        return self.run(node.finalbody, scope) or exit

    def perform(self, node: ast.expr, scope: Scope) -> None:
        self._performed = node
        value = self.value(node, scope)
        if self.drop(value) and isinstance(node, ast.Call) and not PRINTING.fullmatch(value.parts[0].text):
            self._affect(node, value, scope)

    def drop(self, value: Value) -> bool:
        """Notes what is checked by a value that nothing uses. True for a call that is no assertion."""
        found = claims(value, self.family)
        if value.form == "member":
            self.claim(found or ())
        is_a_plain_call = value.form == "call" and found is None and not is_failure(value)
        if is_a_plain_call and PLANNING.fullmatch(value.parts[0].text):
            self.trace.has_a_plan = True
        elif is_a_plain_call and verifies(value):
            self.claim([Claim("passes", (value,))])
        elif is_a_plain_call and value.parts[0].is_project:
            # An assertion of a library that is not known here looks like this.
            self.trace.may_fail |= any(each.form == "call" and each.is_project for each in value.parts[1:])
        return is_a_plain_call

    def _affect(self, node: ast.Call, value: Value, scope: Scope) -> None:
        """A call that is made for its effect may change whatever it is called on or handed."""
        owner = node.func
        while isinstance(owner, ast.Attribute | ast.Call):
            owner = owner.value if isinstance(owner, ast.Attribute) else owner.func
        for variable in (each for each in (owner, *node.args) if isinstance(each, ast.Name)):
            holder = scope.holder(variable.id)
            old = holder.names[variable.id] if holder else NOTHING
            is_the_owner = value.parts[0].form == "member" and value.parts[0].parts[0] is old
            if is_the_owner and old.form == "list" and value.last_name in ("push", "add") and not self.guards:
                new = Value("list", (*old.parts, *value.parts[1:]))
            elif old.form in ("constant", "name", "function", "module", "absent"):
                continue
            else:
                new = Value("after", (old, applied(value.last_name, *value.parts[1:]) if is_the_owner else value))
            self.store(holder or scope, variable.id, new)

    def _callee(self, node: ast.Call, scope: Scope) -> Value:
        overload = f"{dotted(node.func)}/{len(node.args)}"
        if self.family == "java" and (holder := scope.holder(overload)):
            return holder.names[overload]
        function = self.value(node.func, scope, False)
        if function.form == "absent":
            return Value("member", function.parts[:1], function.parts[1].datum)
        return function.datum.names.get(DEFAULT_EXPORT, function) if function.form == "module" else function

    def call(self, node: ast.Call, scope: Scope, is_outermost: bool) -> Value:
        start = len(self.trace.claims)
        is_wrapped = self._wrapped and node is not self._performed and ast.dump(node) in self._wrapped
        function = self._callee(node, scope)
        value = self.apply(function, self.values(node.args, scope), node, scope, start if is_outermost else None)
        if is_wrapped and value.form == "call":
            self._affect(node, value, scope)
        return value

    def apply(self, function: Value, arguments: list[Value], node: ast.Call, scope: Scope, start: int | None) -> Value:
        """`start` counts the claims that were made before the chain which this call ends, if it ends one."""
        if function.form == "function":
            # In Rust, a helper's signature may be the whole of its check.
            self.trace.may_fail |= self.family == "rust" and function.datum.node.name.startswith("assert")
            return self.enter(function.datum, arguments)
        if function.form in ("constant", "list", "dict") and not arguments:
            return function  # A record's accessor.
        if function.text == "&" and isinstance(node.args[0], ast.Name):
            self.bind(node.args[0], filled := applied("filled", *arguments), scope)
            return filled
        if function.text == "strings.ReplaceAll" and [each.is_text for each in arguments] == [True] * 3:
            text, old, new = (each.datum for each in arguments)
            if len(new) <= len(old):
                return constant(text.replace(old, new))
        if function.text == "append" and arguments and arguments[0].form == "list" and not self.guards:
            return Value("list", (*arguments[0].parts, *arguments[1:]))
        if (
            function.last_name in ITERATING
            and len(arguments) == 1
            and function.parts
            and arguments[0].form == "function"
        ):
            return self._iterate(function.parts[0], arguments[0].datum)
        value = Value("call", (self._unless_mocked(function, arguments), *self._shown(function, arguments)))
        root, links = chain(value)
        if start is not None and is_failure(value):
            self.fail()
        elif SKIPPING.fullmatch(function.text) or SKIPPING.fullmatch(dotted(node.func)):
            is_assumed = "assume" in function.text and arguments
            self.trace.provisos.append(arguments[0] if is_assumed else negated(self._situation()))
        elif start is not None and (found := claims(value, self.family)) is not None:
            self.claim([self._judged(each, node, scope) for each in found])
        elif value.parts[0].is_project:
            self.trace.calls.append(value)
        if value.holds_functions and not (root.text in ("expect", "assertThat") and len(links) > 1):
            self._call_back(function, arguments, value, start)
        return value

    def _situation(self) -> Value:
        return Value("and", (each.condition for each in self.guards)) if self.guards else constant(True)

    def _shown(self, function: Value, arguments: list[Value]) -> list[Value]:
        """A function that is handed over only to be seen throwing stands for the call that it makes."""
        if function.text == "recover":
            return [self.last_call()]
        if function.text in ("mock", "Mockito.mock") and self.family == "java":
            self.trace.is_mocked = True
            return [symbol(each.text) for each in arguments]
        if not re.fullmatch(
            r"expect|assertThatThrownBy|(\w+\.)*(assert)?(throws\w*|rejects|Panics)", function.text, re.I
        ):
            return arguments
        return [self._thrown_by(each.datum) if each.form == "function" else each for each in arguments]

    def _thrown_by(self, closure: Closure) -> Value:
        calls, claims = len(self.trace.calls), len(self.trace.claims)
        with self.under(Guard(CAUGHT, is_shown=False)):
            result = self.enter(closure, [])
        self.disarm(claims)
        return self.last_call() if len(self.trace.calls) > calls and not result.is_project else result

    def _unless_mocked(self, function: Value, arguments: list[Value]) -> Value:
        _, links = chain(Value("call", (function, *arguments)))
        for name, given in links:
            is_spy = name in ("spyOn", "stub", "method", "replace", "replaceProperty") and given and len(given) > 1
            is_stub = given and (len(given) > 2 or name == "stub" or REPLACING.fullmatch(function.last_name))
            if is_spy and is_stub and given and links[0][0] in ("vi", "jest", "sinon", "mock", "t", "spyOn"):
                self.trace.is_mocked = True
                self.trace.replaced.add(str(given[1].datum))
                return symbol(f"<mock>{function.last_name}")
        is_replaced = function.form != "call" and function.last_name in self.trace.replaced
        return symbol(f"<mock>{function.last_name}") if is_replaced else function

    def bind(self, target: ast.expr, value: Value, scope: Scope) -> None:
        if isinstance(target, ast.Attribute | ast.Subscript) and value.form == "function":
            owner = self.value(target.value, scope, False)
            if owner.form == "name" and owner.is_project and isinstance(target, ast.Attribute):
                self.trace.is_mocked = True
                self.trace.replaced.add(target.attr)
            elif owner.form != "dict":
                self._call_back(symbol(getattr(target, "attr", "")), [value], owner, None)
        super().bind(target, value, scope)

    def _iterate(self, table: Value, closure: Closure) -> Value:
        results = []
        for number, row in enumerate(self.turns(table)):
            with self.under(*[Guard(table, is_shown=False)] * bool(self.blind)):
                is_a_pair = table.form == "dict" and rows(table)
                results.append(self.enter(closure, row.parts if is_a_pair else [row, constant(number)]))
        return Value("list", results) if rows(table) is not None else applied("mapped", *results)

    def _call_back(self, function: Value, arguments: list[Value], call: Value, start: int | None) -> None:
        """Whatever is handed a function may call it, or may not."""
        name, before, failures = function.last_name, len(self.trace.claims), self._failures
        handed = [each for argument in call.parts[1:] or arguments for each in _functions(argument)]
        for position, closure in enumerate(handed):
            is_for_errors = name == "catch" or (name == "then" and position > 0)
            source = function.parts[0] if name in ("then", "catch") and function.parts else call
            given = [applied(f"argument{number}", call) for number in range(len(closure.node.args.args))]
            given = [applied("error", source) if is_for_errors else source] if source is not call else given
            guard = Guard(CAUGHT if is_for_errors else symbol(f"{name} calls back"), is_shown=name not in AT_ONCE)
            self.blind += 1
            with self.under(guard):
                result = self.enter(closure, given)
                if name.lower().endswith("doesnotthrow"):
                    self.drop(result)
            self.blind -= 1
        if name == "catch_unwind":
            self.disarm(before)
        if (
            name == "catch"
            and handed
            and start is not None
            and (len(self.trace.claims), self._failures) == (before, failures)
        ):
            self.disarm(start)

    def _judged(self, claim: Claim, node: ast.Call, scope: Scope) -> Claim:
        """Marks a claim that holds whatever the project does."""
        subject, *others = claim.values
        if claim.relation == "==" and others[0].text == subject.text and subject.is_project:
            written = [ast.dump(each) for call in ast.walk(node) if isinstance(call, ast.Call) for each in call.args]
            sides = [
                ast.dump(side)
                for each in ast.walk(node)
                if isinstance(each, ast.Compare)
                for side in (each.left, *each.comparators)
            ]
            if claim.is_toothless or any(len(set(each)) < len(each) for each in (written, sides)):
                return replace(claim, is_toothless=True)
            # With nothing else done between them, one answer is held against itself.
            is_all_it_does = all(each.text == subject.text for each in self.trace.calls)
            return replace(claim, relation="either") if is_all_it_does else claim
        names = (each.id for each in ast.walk(node) if isinstance(each, ast.Name) and scope.holder(each.id))
        is_settled = all(
            name not in self._changing and self.value(ast.Name(name), scope).form in ("constant", "name", "member")
            for name in names
        )
        is_trivial = (claim.relation in PLAIN and all(each.is_constant for each in claim.values)) or (
            claim.relation == "true" and truth(subject)
        )
        return replace(claim, is_toothless=True) if is_trivial and is_settled else claim


def _functions(value: Value) -> list[Closure]:
    """Those that a value is or directly holds. One inside a call has been seen there."""
    if value.form == "function":
        return [value.datum]
    return [each for part in value.parts for each in _functions(part)] if value.form in ("list", "dict") else []


def from_data(data: object) -> Value:
    if isinstance(data, dict):
        return mapping((constant(key), from_data(each)) for key, each in data.items())
    return Value("list", map(from_data, data)) if isinstance(data, list) else constant(data)
