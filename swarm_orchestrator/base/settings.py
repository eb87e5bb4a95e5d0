"""Every setting, with its default and its bounds. `config` says where they come from."""

import re
from datetime import datetime
from typing import Annotated, Any, Literal

from pydantic import BaseModel, ConfigDict, Field, field_validator, model_validator


class Section(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)


class GateSettings(Section):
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


class MutationSettings(Section):
    most: int = Field(default=40, gt=0)
    seconds: float | None = Field(default=None, gt=0)


class SuiteSettings(Section):
    runner: Literal["auto", "pytest", "unittest", "django"] = "auto"
    args: tuple[str, ...] = ()
    env: dict[str, str] = {}
    timeout_minutes: float = Field(default=60, gt=0)
    stall_seconds: float = Field(default=300, gt=0)


class GroupMember(Section):
    command: str = Field(min_length=1)
    directory: str = "."


class WatchSettings(Section):
    idle_minutes: float = Field(default=5, gt=0)
    nudges: int = Field(default=2, ge=0)
    revivals: int = Field(default=2, ge=0, le=10)
    min_free_memory_percent: float = Field(default=8, ge=0, le=100)


class NotifySettings(Section):
    desktop: bool = False
    webhook: str | None = Field(default=None, pattern=r"^https?://\S+$")


class Schedule(Section):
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


class LeadSettings(Section):
    model: str
    daily_tokens: int = Field(default=200_000, gt=0)
    daily_cost: float | None = Field(default=None, gt=0)
    every_minutes: float = Field(default=5, gt=0)


class BudgetLevels(Section):
    warn: float | None = Field(default=None, ge=0, strict=True)
    ask: float | None = Field(default=None, ge=0, strict=True)
    stop: float | None = Field(default=None, ge=0, strict=True)


class BudgetSettings(Section):
    daily: BudgetLevels = BudgetLevels()
    weekly: BudgetLevels = BudgetLevels()


class Settings(Section):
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
