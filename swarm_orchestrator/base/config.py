"""Settings, layered: flag, environment, the base commit's swarm.toml, user config."""

import difflib
import os
import re
from collections.abc import Mapping
from datetime import datetime
from typing import Annotated, Any, Literal

from pydantic import BaseModel, ConfigDict, Field, ValidationError, field_validator, model_validator

from swarm_orchestrator.base.directories import config_file
from swarm_orchestrator.base.documents import read_toml
from swarm_orchestrator.base.errors import UsageError

PROJECT_FILE = "swarm.toml"
# A cloned repository must not weaken the sandbox or choose where code and keys are sent.
USER_ONLY: tuple[str, ...]
USER_ONLY = ("isolation", "allow_network", "allow_paths", "allow_env", "memory_mb", "local_endpoint", "python")
# An oracle belongs to one change, and the files that it names are read from outside the sandbox.
USER_ONLY += ("oracle", "refactor", "agent", "worktree_directory")
# These start programs outside the sandbox, spend money unattended, or send word elsewhere.
USER_ONLY += ("groups", "watch", "notify", "schedules", "lead")
# The money is the user's, across all their repositories.
USER_ONLY += ("budget",)
# A cluster is sent the code, and is believed.
USER_ONLY += ("cluster", "cluster_tls", "cluster_wait_seconds")
# Lists that a higher layer adds to: a flag must not drop the project's own protections.
ADDITIVE = ("immutable", "allow_paths", "allow_env")
FROM_ENVIRONMENT = (
    "model",
    "review_model",
    "local_endpoint",
    "max_tokens",
    "max_cost",
    "max_wall_minutes",
    "attempts",
    "concurrency",
    "agent",
    "tool_protocol",
    "isolation",
    "strict",
    "python",
    "cluster",
    "cluster_tls",
)
CREDENTIAL_NAME = re.compile(r"(api_?key|_key|^key|token|secret|password)$", re.IGNORECASE)


class _Section(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)


class GateSettings(_Section):
    command: str = Field(min_length=1)
    junit: str | None = None
    coverage: str | None = None
    blocking: bool = True
    behavioral: bool = False
    must_pass: bool = False
    bond: dict[str, str] = {}
    timeout_minutes: float = Field(default=30, gt=0)

    @field_validator("junit", "coverage", "bond")
    @classmethod
    def _inside_the_repository(cls, value: str | dict[str, str] | None) -> str | dict[str, str] | None:
        for path in [value] if isinstance(value, str) else value or ():
            if not {"", ".", "..", ".git"}.isdisjoint(path.split("/")) or re.search(r"\0|[^/]\*\*|\*\*[^/]", path):
                raise ValueError(f"`{path}` is not a plain path from the repository's root")
        return value

    @model_validator(mode="after")
    def _coverage_needs_results(self) -> "GateSettings":
        if self.writes_coverage and not self.writes_junit:
            raise ValueError("coverage counts only beside JUnit XML, so set `junit` or write to $SWARM_JUNIT")
        if self.must_pass and self.writes_junit:
            raise ValueError("`must_pass` goes by the exit code, so it cannot go with JUnit XML")
        return self

    @property
    def writes_coverage(self) -> bool:
        return self.coverage is not None or "SWARM_COVERAGE" in self.command

    @property
    def writes_junit(self) -> bool:
        return self.junit is not None or "SWARM_JUNIT" in self.command

    @property
    def is_behavioral(self) -> bool:
        return self.behavioral or self.writes_junit


class MutationSettings(_Section):
    most: int = Field(default=40, gt=0)
    seconds: float | None = Field(default=None, gt=0)


class SuiteSettings(_Section):
    runner: Literal["auto", "pytest", "unittest", "django"] = "auto"
    args: tuple[str, ...] = ()
    env: dict[str, str] = {}
    timeout_minutes: float = Field(default=60, gt=0)
    stall_seconds: float = Field(default=300, gt=0)


class GroupMember(_Section):
    command: str = Field(min_length=1)
    directory: str = "."


class WatchSettings(_Section):
    idle_minutes: float = Field(default=5, gt=0)
    nudges: int = Field(default=2, ge=0)
    revivals: int = Field(default=2, ge=0, le=10)
    min_free_memory_percent: float = Field(default=8, ge=0, le=100)


class NotifySettings(_Section):
    desktop: bool = False
    webhook: str | None = Field(default=None, pattern=r"^https?://\S+$")


class Schedule(_Section):
    cron: str
    repository: str = Field(pattern=r"^(/|~/)")
    task: str = Field(min_length=1)
    workflow: str | None = None
    model: str | None = None
    agent: str | None = None
    max_cost: float | None = Field(default=None, gt=0)

    @field_validator("cron")
    @classmethod
    def _is_cron(cls, text: str) -> str:
        from cronsim import CronSim, CronSimError

        if len(text.split()) != 5:
            raise ValueError("it takes five fields: minute, hour, day of the month, month and weekday")
        try:
            CronSim(text, datetime.now())
        except CronSimError as error:
            raise ValueError(str(error).lower()) from None
        return text


class LeadSettings(_Section):
    model: str
    daily_tokens: int = Field(default=200_000, gt=0)
    daily_cost: float | None = Field(default=None, gt=0)
    every_minutes: float = Field(default=5, gt=0)


class BudgetLevels(_Section):
    warn: float | None = Field(default=None, ge=0, strict=True)
    ask: float | None = Field(default=None, ge=0, strict=True)
    stop: float | None = Field(default=None, ge=0, strict=True)


class BudgetSettings(_Section):
    daily: BudgetLevels = BudgetLevels()
    weekly: BudgetLevels = BudgetLevels()


class Settings(_Section):
    model: str | None = None
    review_model: str | None = None
    auto_model: bool = False
    model_ladder: tuple[str, ...] = ()
    tool_protocol: Literal["auto", "text", "schema"] = "auto"
    local_endpoint: str | None = None
    max_tokens: int = Field(5_000_000, gt=0)
    max_cost: float | None = Field(None, gt=0)
    budget: BudgetSettings = BudgetSettings()
    max_wall_minutes: float = Field(120, gt=0)
    attempts: int = Field(3, gt=0)
    concurrency: int | None = Field(None, gt=0, le=64)
    agent: str | None = None
    strict: bool = False
    immutable: tuple[str, ...] = ()
    isolation: Literal["auto", "none"] = "auto"
    allow_network: bool = False
    allow_paths: tuple[str, ...] = ()
    allow_env: tuple[str, ...] = ()
    memory_mb: int | None = Field(None, gt=0)
    python: str | None = None
    cluster: str | None = None
    cluster_tls: str | None = None
    cluster_wait_seconds: float = Field(30, gt=0, le=86_400)
    setup: str | None = None
    worktree_directory: str = Field("~/.swarm-worktrees", min_length=1)
    mutation: bool = True
    mutants: MutationSettings = MutationSettings()
    oracle: str | None = Field(None, min_length=1)
    refactor: bool = False
    oracle_minutes: float = Field(10, gt=0)
    detect_gates: bool = True
    tests: SuiteSettings = SuiteSettings()
    gates: dict[str, GateSettings] = {}
    verify: dict[Literal["build", "test", "lint"], Annotated[str, Field(min_length=1)]] = {}
    rules: dict[str, Any] = {}
    """The repository's. The `rules` package checks them, since hooks cannot wait for pydantic."""
    groups: dict[str, dict[str, GroupMember]] = {}
    watch: WatchSettings = WatchSettings()
    notify: NotifySettings = NotifySettings()
    schedules: dict[str, Schedule] = {}
    lead: LeadSettings | None = None


def load_settings(flags: Mapping[str, Any], project_file: bytes | None) -> Settings:
    """`flags` holds None or an empty tuple for what the user did not pass."""
    user_file = config_file()
    project = read_toml(project_file or b"", PROJECT_FILE)
    for key in USER_ONLY:
        if key in project:
            raise UsageError(f"{PROJECT_FILE} cannot set `{key}`: a repository does not choose it. Use {user_file}.")
    if "://" in f"{project.get('model')} {project.get('review_model')} {project.get('model_ladder')}":
        raise UsageError(f"{PROJECT_FILE} cannot put a URL in `model`: keys would be sent there. Use --model.")
    environment = {key: text for key in FROM_ENVIRONMENT if (text := os.environ.get(f"SWARM_{key.upper()}"))}
    layers = [
        (str(user_file), read_toml(user_file.read_bytes() if user_file.is_file() else b"", str(user_file))),
        (PROJECT_FILE, project),
        ("The environment", environment),
        ("The command line", {key: value for key, value in flags.items() if value not in (None, ())}),
    ]
    if "rules" in layers[0][1]:
        raise UsageError(f"{user_file} cannot set `rules`. Yours go in {user_file.with_name('rules.toml')}.")
    merged: dict[str, Any] = {}
    for source, layer in layers:
        given = validated(layer, source).model_dump(exclude_unset=True)
        for name, command in given.get("verify", {}).items():
            given.setdefault("gates", {})["tests" if name == "test" else name] = {"command": command, "must_pass": True}
        for key, value in given.items():
            if key in merged and key in ADDITIVE:
                value = (*merged[key], *value)
            elif key in merged and isinstance(value, dict):
                value = merged[key] | value
            merged[key] = value
    return Settings.model_validate(merged)


def validated(layer: Mapping[str, Any], source: str) -> Settings:
    try:
        return Settings.model_validate(layer)
    except ValidationError as failure:
        error = failure.errors()[0]
    key, last = ".".join(map(str, error["loc"])), str(error["loc"][-1])
    if error["type"] != "extra_forbidden":
        problem = error["msg"].replace("valid tuple", 'list, such as ["a", "b"]')
        raise UsageError(f"{source} gives `{key}` a bad value. {problem}.")
    known = [name for section in _Section.__subclasses__() for name in section.model_fields if name != last]
    close = difflib.get_close_matches(last, known, n=1, cutoff=0.75)
    if CREDENTIAL_NAME.search(last) and not close:
        raise UsageError(f"{source} sets `{key}`. Keys belong in the environment or the OS keychain, never in a file.")
    raise UsageError(f"{source} has an unknown key `{key}`." + (f" Did you mean `{close[0]}`?" if close else ""))
