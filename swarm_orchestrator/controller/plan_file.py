"""Plans as people and models write them."""

import difflib
import re
from collections.abc import Mapping
from typing import Annotated, Any, TypeVar

from pydantic import BaseModel, ConfigDict, Field, ValidationError, field_validator

from swarm_orchestrator.base.documents import read_toml
from swarm_orchestrator.base.errors import UsageError
from swarm_orchestrator.controller.plan import Author, Plan, Requirement, Task

MAX_FILE_BYTES = 5_000_000
HEADER = """\
# Edit this plan as you like, then run it: swarm parallel --plan FILE
# Each check must fail today. If you rewrite one, set its author to "person".

"""

Item = TypeVar("Item")
# Otherwise a million bad items make a million errors.
Items = Annotated[list[Item], Field(fail_fast=True)]


class _Table(BaseModel):
    model_config = ConfigDict(extra="forbid", coerce_numbers_to_str=True)


class TaskTable(_Table):
    id: str
    title: str | None = None
    prompt: str
    files: Items[str] = []
    needs: Items[str] = []
    covers: Items[str] = []
    frontend: bool = False

    @field_validator("files", "needs", "covers", mode="before")
    @classmethod
    def _one_or_several(cls, value: object) -> object:
        return [value] if isinstance(value, str) else value

    def task(self) -> Task:
        needs, covers = (tuple(dict.fromkeys(map(str.strip, ids))) for ids in (self.needs, self.covers))
        files = tuple(map(plain_path, self.files))
        return Task(self.id.strip(), self.prompt, files, needs, covers, self.title, self.frontend)


class CheckTable(_Table):
    id: str
    text: str
    check: str
    files: dict[str, str] = {}

    def requirement(self, author: Author) -> Requirement:
        files = {plain_path(path): content for path, content in self.files.items()}
        return Requirement(self.id.strip(), self.text, self.check, files, author)


class _RequirementTable(CheckTable):
    author: Author = "person"


class _File(_Table):
    goal: str
    task: Items[TaskTable] = []
    requirement: Items[_RequirementTable] = []


def plain_path(written: str) -> str:
    path = written.strip().replace("\\", "/").removeprefix("./")
    return "**" if path == "." else path


def read_plan(data: bytes, name: str) -> Plan:
    document = read_toml(data, name, MAX_FILE_BYTES)
    try:
        file = _File.model_validate(document)
    except ValidationError as failure:
        raise UsageError(f"{name}: {_complaint(failure, document)}") from None
    requirements = tuple(each.requirement(each.author) for each in file.requirement)
    return Plan(file.goal, tuple(each.task() for each in file.task), requirements)


def _complaint(failure: ValidationError, document: Mapping[str, Any]) -> str:
    # A misspelt key is also a missing one, and the misspelling says more.
    error = min(failure.errors(), key=lambda each: each["type"] != "extra_forbidden")
    place, owner, table = error["loc"], "the plan", _File.model_fields
    if len(place) > 2 and isinstance(place[1], int):
        section = str(place[0])
        id = document[section][place[1]].get("id")
        owner = f"{section} '{id}'" if id else f"{section} number {place[1] + 1}"
        place, table = place[2:], (TaskTable if section == "task" else _RequirementTable).model_fields
    if error["type"] == "extra_forbidden":
        close = difflib.get_close_matches(str(place[0]).lower(), table, n=1)
        hint = f"Did you mean `{close[0]}`?" if close else f"Its keys are {', '.join(table)}."
        return f"{owner} has an unknown key `{place[0]}`. {hint}"
    if error["type"] == "missing":
        return f"{owner} has no `{place[0]}`."
    if place[0] in ("task", "requirement"):
        return f"write each {place[0]} under its own [[{place[0]}]], with two brackets."
    if place[0] == "files" and isinstance(error["input"], dict):
        return f'{owner} gives `files` a bad value. Put each path in quotes: "checks/a.py" = "...".'
    return f"{owner} gives `{place[0]}` a bad value. {error['msg']}."


def plan_in_text(output: str) -> Plan:
    """From a program's output, which may wrap the plan in a Markdown fence."""
    fenced = re.findall(r"^```toml\n(.*)^```$", output, re.MULTILINE | re.DOTALL)
    return read_plan((fenced[0] if fenced else output).encode(), "The plan")


def plan_text(plan: Plan) -> str:
    import tomli_w

    def dumps(values: Mapping[str, Any]) -> str:
        return tomli_w.dumps(values, multiline_strings=True)

    def table(section: str, item: Task | Requirement, keys: Mapping[str, object]) -> str:
        values = {key: value for key in keys if (value := getattr(item, key))}
        files = values.pop("files") if isinstance(values.get("files"), dict) else None
        text = f"\n[[{section}]]\n{dumps(values)}"
        return f"{text}\n[{section}.files]\n{dumps(files)}" if files else text

    tables = [table("task", each, TaskTable.model_fields) for each in plan.tasks]
    tables += [table("requirement", each, _RequirementTable.model_fields) for each in plan.requirements]
    return HEADER + dumps({"goal": plan.goal}) + "".join(tables)
