"""Workflows as people write them. Whatever is wrong with one is named with its line."""

import difflib
import graphlib
import re
from collections.abc import Callable, Iterable, Sequence
from typing import Annotated, Any, Literal, NoReturn

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, ValidationError

from swarm_orchestrator.base.documents import parse_toml, read_text
from swarm_orchestrator.base.errors import UsageError
from swarm_orchestrator.controller.plan import SOLO, Kind, Manner, Plan, Task, validate
from swarm_orchestrator.controller.plan_file import plain_path
from swarm_orchestrator.controller.workflow import INPUT, PLANNER, Workflow

MAX_FILE_BYTES, MAX_STEPS, MOST = 200_000, 200, 10
WRITERS = ("engineer", "reproducer", "qa")
# No dot, since what a step's roles say is kept under `ID.ROLE`.
STEP_ID = re.compile(r"\w[\w-]{0,63}")
LONG_STRING = re.compile(r'"""(?:\\.|[^\\])*?"""|\'{3}.*?\'{3}', re.DOTALL)
STEP_HEADER = re.compile(r"\s*\[\[\s*step\s*\]\]")
COMMON_KEYS = ("id", "kind", "needs", "only_if")
ENGINEER_KEYS = ("role", "model", "prompt", "retries", "reviewers", "rounds", "asks", "writes")
KEYS: dict[Kind, tuple[str, tuple[str, ...]]] = {
    "change": ("an agent that writes", (*ENGINEER_KEYS, "files", "title", "expect")),
    "each": ("an agent for each task", (*ENGINEER_KEYS, "for_each", "tester")),
    "reader": ("an agent that only reads", ("role", "model", "prompt", "retries", "reviewers", "rounds", "writes")),
    "planner": ("a planner", ("role", "model", "prompt", "retries")),
    "command": ("a command", ("run", "files", "title", "retries", "timeout_minutes")),
    "gate": ("a gate", ("run", "retries", "timeout_minutes")),
    "human": ("a human step", ("prompt", "approval")),
}

Names = Annotated[list[str], BeforeValidator(lambda value: [value] if isinstance(value, str) else value)]
Text = Annotated[str, Field(pattern=r"\S")]
Count = Annotated[int, Field(ge=0, le=MOST)]


class _Table(BaseModel):
    model_config = ConfigDict(extra="forbid", strict=True, allow_inf_nan=False)


class _Step(_Table):
    id: str
    kind: Literal["agent", "command", "gate", "human"]
    needs: Names = []
    only_if: Literal["frontend"] | None = None
    role: str = "engineer"
    writes: bool | None = None
    model: Text | None = None
    prompt: Text | None = None
    title: Text | None = None
    files: Names = []
    retries: Count | None = None
    reviewers: Names = []
    rounds: Annotated[int, Field(ge=1, le=MOST)] = 1
    asks: str | None = None
    for_each: Literal["task"] | None = None
    tester: str | None = None
    expect: Literal["failure"] | None = None
    run: Text | None = None
    timeout_minutes: float = Field(30, gt=0)
    approval: bool = True

    @property
    def exact_kind(self) -> Kind:
        if self.kind != "agent":
            return self.kind
        if self.role == PLANNER:
            return "planner"
        writes = self.role in WRITERS if self.writes is None else self.writes
        return ("each" if self.for_each else "change") if writes else "reader"

    def task(self) -> Task:
        manner = Manner(
            self.exact_kind,
            self.role,
            self.model,
            self.retries,
            tuple(dict.fromkeys(self.reviewers)),
            self.rounds,
            self.asks,
            self.tester,
            expects_failure=bool(self.expect),
            command=self.run,
            timeout_minutes=self.timeout_minutes,
            is_approval=self.kind == "human" and self.approval,
            only_for_frontend=bool(self.only_if),
        )
        title = self.title or (f"Run the step '{self.id}'" if self.kind == "command" else None)
        files, needs = tuple(map(plain_path, self.files)), tuple(dict.fromkeys(self.needs))
        return Task(self.id, self.prompt or "", files, needs, title=title, manner=manner)


class _File(_Table):
    description: str = ""
    input: Literal["working-tree"] | None = None
    reviewers: Names = []
    rounds: Count = 1
    pull_request: bool = False
    step: list[_Step] = Field([], max_length=MAX_STEPS)


class _Source:
    """The file's text, for finding the line of a key. TOML's parser keeps no positions."""

    def __init__(self, text: str, name: str) -> None:
        self._name = name
        self._lines = LONG_STRING.sub(lambda found: '""' + "\n" * found[0].count("\n"), text).split("\n")
        self._headers = [number for number, line in enumerate(self._lines) if STEP_HEADER.match(line)]

    def refuse(self, step: int | None, key: str | None, cause: str) -> NoReturn:
        bounds = [0, *self._headers, len(self._lines)]
        if step is None or step >= len(self._headers):
            key, start, end = "step" if step is not None else key, 0, len(self._lines)
        else:
            start, end = bounds[step + 1 : step + 3]
        named = re.compile(rf"""\s*\[*\s*["']?{re.escape(key or "")}["']?\s*[=\].]""")
        line = next((number for number in range(start, end) if key and named.match(self._lines[number])), start)
        raise UsageError(f"{self._name}:{line + 1}: {cause}")


def read_workflow(data: bytes, name: str, source: str, has_role: Callable[[str], bool], is_trusted: bool) -> Workflow:
    """`source` is how errors name the file. A repository's own file is not trusted to reach beyond the sandbox."""
    text = read_text(data, source, MAX_FILE_BYTES)
    try:
        document = parse_toml(text)
    except ValueError as error:
        line = found[1] if (found := re.search(r"\(at line (\d+)", str(error))) else len(text.splitlines())
        raise UsageError(f"{source}:{line}: this is not valid TOML: {error}.") from None
    where = _Source(text, source)
    try:
        file = _File.model_validate(document)
    except ValidationError as failure:
        _refuse_shape(failure, where)
    if not file.step:
        where.refuse(None, None, "there is no step. Write each under its own [[step]].")
    _require_roles(file.reviewers, has_role, where, None, "reviewers")
    for index, step in enumerate(file.step):
        _check_step(step, index, file.step, has_role, where)
        if "://" in (step.model or "") and not is_trusted:
            where.refuse(
                index, "model", "a repository's workflow cannot put a URL in `model`: keys would be sent there."
            )
    if file.pull_request and not is_trusted:
        advice = f"If you trust it to push, name it by its path: --workflow {source}"
        where.refuse(None, "pull_request", f"a repository's workflow cannot open a pull request by itself. {advice}")
    steps = tuple(step.task() for step in file.step)
    _check_graph(steps, where)
    options = tuple(file.reviewers), file.rounds, bool(file.input), file.pull_request
    return Workflow(name, " ".join(file.description.split()), steps, *options)


def _suggestion(word: str, known: Iterable[str]) -> str:
    close = difflib.get_close_matches(word.lower(), list(known), n=1)
    return f" Did you mean `{close[0]}`?" if close else ""


def _refuse_shape(failure: ValidationError, where: _Source) -> NoReturn:
    # A misspelt key is also a missing one, and the misspelling says more.
    error = min(failure.errors(), key=lambda each: each["type"] != "extra_forbidden")
    place: Sequence[Any] = error["loc"]
    index, key = (place[1], str(place[2])) if len(place) > 2 and place[0] == "step" else (None, str(place[0]))
    if error["type"] == "extra_forbidden":
        known = (_File if index is None else _Step).model_fields
        is_misplaced = index is not None and key in _File.model_fields
        hint = " It belongs above the first [[step]]." if is_misplaced else _suggestion(key, known)
        where.refuse(index, key, f"unknown key `{key}`.{hint}")
    if error["type"] == "missing":
        where.refuse(index, None, f"this step has no `{key}`.")
    if key == "step" and error["type"] != "too_long":
        where.refuse(None, key, "write each step under its own [[step]], with two brackets.")
    problem = "It must not be empty" if error["type"] == "string_pattern_mismatch" else error["msg"]
    where.refuse(index, key, f"bad value for `{key}`. {problem}.")


def _require_roles(
    roles: Iterable[str], has_role: Callable[[str], bool], where: _Source, step: int | None, key: str
) -> None:
    for role in roles:
        if not re.fullmatch(r"[a-z][a-z0-9-]{0,31}", role) or not has_role(role):
            where.refuse(step, key, f"there is no role '{role}'. Use a built-in one, or commit .swarm/roles/{role}.md.")


def _check_step(
    step: _Step, index: int, steps: Sequence[_Step], has_role: Callable[[str], bool], where: _Source
) -> None:
    noun, keys = KEYS[step.exact_kind]
    ids = [each.id for each in steps]
    if step.kind == "agent":
        _require_roles([step.role], has_role, where, index, "role")
    for key in sorted(step.model_fields_set - {*COMMON_KEYS, *keys}):
        where.refuse(index, key, f"`{key}` means nothing for {noun}. Its keys are {', '.join(keys)}.")
    named: dict[str, Sequence[str | None]] = {"reviewers": step.reviewers, "asks": [step.asks], "tester": [step.tester]}
    for key, roles in named.items():
        _require_roles(filter(None, roles), has_role, where, index, key)
    # A revision, and a plan of one task, bring a task of that name.
    taken = [
        INPUT,
        *[SOLO] * (step.exact_kind not in ("change", "each")),
        *["tests"] * bool(step.kind == "gate" and step.run),
    ]
    if not STEP_ID.fullmatch(step.id) or step.id.casefold() in taken:
        where.refuse(
            index, "id", f"the id {step.id[:80]!r} is taken by Swarm, or is not up to 64 letters, digits, `-` or `_`."
        )
    if step.id.casefold() in map(str.casefold, ids[:index]):
        where.refuse(index, "id", f"the id '{step.id}' is used twice.")
    for need in step.needs:
        if need not in ids:
            where.refuse(index, "needs", f"step '{step.id}' needs the unknown step '{need}'.{_suggestion(need, ids)}")
    if missing := {"command": not step.run and "run", "human": not step.prompt and "prompt"}.get(step.kind):
        where.refuse(index, None, f"step '{step.id}' has no `{missing}`, which {noun} needs.")
    if step.only_if and step.exact_kind not in ("reader", "human"):
        where.refuse(index, "only_if", "`only_if` is for a human step or an agent that only reads.")
    try:
        task = step.task()
        validate(Plan("goal", (Task(task.id, task.prompt or "prompt", task.files),)))
    except UsageError as error:
        where.refuse(index, "files" if step.files else "id", str(error))


def _check_graph(steps: tuple[Task, ...], where: _Source) -> None:
    ids, plan = [step.id for step in steps], Plan("", steps)
    try:
        graphlib.TopologicalSorter({step.id: step.needs for step in steps}).prepare()
    except graphlib.CycleError as error:
        cycle = list(reversed(error.args[1]))
        where.refuse(ids.index(cycle[0]), "needs", f"the steps form a cycle: {' needs '.join(cycle)}.")
    planners, places = ([step for step in steps if step.manner.kind == kind] for kind in ("planner", "each"))
    for extra in (*planners[1:], *places[1:]):
        where.refuse(ids.index(extra.id), None, "a workflow has at most one planner, and one step with `for_each`.")
    if planners and not places:
        where.refuse(
            ids.index(planners[0].id), "role", 'nobody does this planner\'s tasks. Add a step with for_each = "task".'
        )
    for index, step in enumerate(steps):
        key = "for_each" if step.manner.kind == "each" else "only_if" if step.manner.only_for_frontend else None
        if key and not any(each in planners for each in plan.before(step)):
            where.refuse(index, key, f"`{key}` goes by a planner's tasks, so step '{step.id}' must need a planner.")
