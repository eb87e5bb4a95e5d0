"""Every run and observed agent across repositories, with its state. The state never comes from reading a screen."""

import time
from collections.abc import Iterator
from typing import Any, Literal, NamedTuple

import psutil

from swarm_orchestrator.base.errors import UsageError
from swarm_orchestrator.board import agents, asks, budgets, events, leases, runs, tasks, usage
from swarm_orchestrator.board.transcripts.interruptions import is_interrupted
from swarm_orchestrator.operations.run_directory import RESUMABLE_MODES, RunDirectory
from swarm_orchestrator.operations.run_index import catch_up
from swarm_orchestrator.reports.feed import describe
from swarm_orchestrator.reports.tables import camel_cased
from swarm_orchestrator.store.database import Database

State = Literal["waiting", "stuck", "crashed", "working", "idle", "ended"]
STATES: tuple[State, ...] = ("waiting", "stuck", "crashed", "working", "idle", "ended")
"""Those that need a person come first."""
STUCK_SECONDS = 10 * 60.0
# The gates say nothing until the suite has finished.
STUCK_AT_THE_GATES_SECONDS = 60 * 60.0
RECENT_SECONDS, OLDEST_SECONDS = 86_400.0, 30 * 86_400.0
FRESH_CRASH_SECONDS = 3600.0
MOST_ENDED, MOST_RUNS_AT_REST, MAX_DETAIL = 20, 200, 300
# A process's start is worked out from the boot time, which drifts.
CLOCK_SLACK_SECONDS = 60.0
NOTHING = usage.Total()


class Signs(NamedTuple):
    """All that a state follows from, besides the time."""

    activity: agents.Activity
    last_active: float
    is_alive: bool | None
    """None when its process is not known."""
    has_asked: bool = False
    patience: float = STUCK_SECONDS


class Member(NamedTuple):
    name: str
    """An agent's name or `run:ID`: the `actor` of its events."""
    kind: Literal["agent", "run"]
    program: str
    """claude, codex, gemini or swarm."""
    session: str
    """For a run, its id."""
    state: State
    detail: str
    """What it asks, what it last did, or how it ended. It may hold an agent's words."""
    started: float
    last_active: float
    repository: str | None = None
    task: int | None = None
    title: str = ""
    """That of its task or run, or else the agent's last prompt."""
    model: str | None = None
    context_tokens: int | None = None
    context_window: int | None = None
    spent: usage.Total = NOTHING
    asks: tuple[int, ...] = ()
    """Its requests that a person has yet to answer."""
    directory: str | None = None
    pid: int | None = None
    terminal: str | None = None
    verdict: str | None = None
    branch: str | None = None
    can_resume: bool = False

    @property
    def cost_micros(self) -> int | None:
        return self.spent.cost_micros

    @property
    def context_share(self) -> float | None:
        return self.context_tokens / self.context_window if self.context_tokens and self.context_window else None

    def is_past(self, now: float) -> bool:
        return self.state == "ended" or (self.state == "crashed" and now - self.last_active > FRESH_CRASH_SECONDS)

    def document(self) -> dict[str, Any]:
        fields = {name: value for name, value in self._asdict().items() if name != "spent"}
        return camel_cased(fields) | {"usage": _usage_document(self.spent)}


class Fleet(NamedTuple):
    at: float
    members: list[Member]
    today: usage.Total
    week: usage.Total
    """Like the budgets, these two cover every repository."""
    budgets: list[budgets.Standing]
    budget_problem: str | None
    open_asks: int

    def counts(self) -> dict[State, int]:
        return {state: sum(each.state == state for each in self.members) for state in STATES}

    def document(self) -> dict[str, Any]:
        return {
            "schema": "swarm.status/1",
            "at": self.at,
            "counts": self.counts(),
            "members": [each.document() for each in self.members],
            "today": _usage_document(self.today),
            "week": _usage_document(self.week),
            "budgets": list(map(budget_document, self.budgets)),
            "budgetProblem": self.budget_problem,
            "openAsks": self.open_asks,
        }


def state_of(signs: Signs, now: float) -> State:
    if signs.activity == "ended":
        return "ended"
    if signs.is_alive is False:
        # Not every CLI says that it is leaving, and one that left between turns lost nothing.
        return "ended" if signs.activity == "idle" else "crashed"
    if signs.has_asked or signs.activity == "waiting":
        return "waiting"
    if signs.activity == "idle":
        return "idle"
    return "stuck" if now - signs.last_active > signs.patience else "working"


def snapshot(database: Database, repository: str | None = None, now: float | None = None) -> Fleet:
    """All that are alive, and those that ended within a day. It catches up the runs, but reads no transcript."""
    catch_up(database)
    now = time.time() if now is None else now
    waiting = [each for each in asks.waiting(database, events.PERSON) if repository in (None, each.repository)]
    asked: dict[str, list[asks.Ask]] = {}
    for ask in waiting:
        if ask.kind not in asks.NOTICES:
            asked.setdefault(ask.sender, []).append(ask)
    found = [*_agents(database, repository, asked, now), *_runs(database, repository, asked, now)]
    past = sorted((each for each in found if each.is_past(now)), key=lambda each: -each.last_active)
    present = (each for each in found if not each.is_past(now))
    shown = [*sorted(present, key=lambda each: (STATES.index(each.state), -each.started)), *past[:MOST_ENDED]]
    try:
        standings, problem = budgets.standings(database, now), None
    except UsageError as error:
        standings, problem = [], str(error)
    today, week = (usage.since(database, budgets.first_day(period, now)) for period in budgets.PERIODS)
    return Fleet(now, [_filled_in(database, each) for each in shown], today, week, standings, problem, len(waiting))


def budget_document(standing: budgets.Standing) -> dict[str, Any]:
    names = ("period", "level", "limit_micros", "first_day", "is_reached", "is_allowed")
    return camel_cased({name: getattr(standing, name) for name in names}) | {"spentMicros": standing.spent.known_micros}


def _agents(
    database: Database, repository: str | None, asked: dict[str, list[asks.Ask]], now: float
) -> Iterator[Member]:
    present, taken = set(psutil.pids()), set[int | None]()
    for agent in agents.seen_since(database, now - OLDEST_SECONDS):
        is_alive = None if agent.pid is None else agent.pid in present and _is_alive(agent.pid, agent.last_seen)
        if is_alive is None and agent.activity == "idle" and now - agent.last_seen > leases.CLAIM_SECONDS:
            # Without hooks, nothing says that it has left.
            is_alive = False
        # A process may have left this session for a later one without a word.
        is_current = is_alive and agent.activity != "ended" and agent.pid not in taken
        taken.add(agent.pid)
        is_recent = now - agent.last_seen <= RECENT_SECONDS
        if repository not in (None, agent.repository) or not (is_recent or is_current):
            continue
        own = asked.get(agent.name, [])
        is_cut_short = agent.activity in ("working", "waiting") and is_interrupted(agent)
        state = state_of(Signs("idle" if is_cut_short else agent.activity, agent.last_seen, is_alive, bool(own)), now)
        detail = "its process is gone" if state == "crashed" else own[0].text[:MAX_DETAIL] if own else ""
        yield Member(
            *(agent.name, "agent", agent.program, agent.session, state, detail, agent.first_seen, agent.last_seen),
            asks=tuple(each.id for each in own),
            repository=agent.repository,
            model=agent.model,
            directory=agent.directory,
            pid=agent.pid,
            terminal=agent.terminal,
        )


def _runs(database: Database, repository: str | None, asked: dict[str, list[asks.Ask]], now: float) -> Iterator[Member]:
    recent = runs.active_since(database, now - OLDEST_SECONDS, MOST_RUNS_AT_REST)
    for run in {each.id: each for each in (*recent, *runs.going(database))}.values():
        name = runs.actor(run.id)
        own, awaits = asked.get(name, []), run.can_resume and run.cause == "waiting"
        is_shown = run.is_going or awaits or now - run.last_active <= RECENT_SECONDS
        if run.is_gone or not is_shown or repository not in (None, run.repository):
            continue
        activity: agents.Activity
        directory = RunDirectory.of(run.id) if run.is_going else None
        if directory:
            activity, detail = ("idle", "paused") if directory.pause.is_asked else ("working", run.step or "starting")
        elif awaits:
            activity, detail = "waiting", run.step or ""
        elif run.verdict is None and run.cause == "error":
            activity, detail = "ended", run.step or "halted with an error"
        elif run.verdict is None:
            activity, detail = "working" if run.mode in RESUMABLE_MODES else "ended", "stopped without a verdict"
        else:
            activity, detail = "ended", " ".join(filter(None, (run.verdict, run.branch)))
        patience = STUCK_AT_THE_GATES_SECONDS if run.is_judging else STUCK_SECONDS
        state = state_of(Signs(activity, run.last_active, run.is_going or awaits, bool(own), patience), now)
        detail = own[0].text[:MAX_DETAIL] if own and state == "waiting" else detail
        yield Member(
            *(name, "run", usage.RUN, run.id, state, detail, run.started, run.last_active),
            asks=tuple(each.id for each in own),
            repository=run.repository,
            title=run.title or f"swarm {run.mode}",
            model=run.model,
            pid=directory.owner() if directory else None,
            verdict=run.verdict,
            branch=run.branch,
            can_resume=run.can_resume,
        )


def _filled_in(database: Database, member: Member) -> Member:
    context = usage.context_of(database, member.program, member.session)
    if context:
        member = member._replace(
            model=context.model or member.model, context_tokens=context.tokens, context_window=context.window
        )
    if held := tasks.held_by(database, member.name):
        member = member._replace(task=held[0].id, title=member.title or held[0].title)
    elif member.kind == "agent":
        member = member._replace(title=" ".join(events.last_prompt(database, member.name).split())[:MAX_DETAIL])
    if not member.detail and member.state not in ("idle", "ended"):
        # That a call is done says less than the call did.
        told = [each for each in events.latest(database, 2, actor=member.name) if each.kind != "tool.done"]
        member = member._replace(detail=describe(told[-1]) if told else "")
    return member._replace(spent=usage.of_session(database, member.program, member.session))


def _is_alive(pid: int, last_seen: float) -> bool:
    """A process that started since the agent was last seen has only been given its number."""
    try:
        process = psutil.Process(pid)
        return process.create_time() <= last_seen + CLOCK_SLACK_SECONDS and process.status() != psutil.STATUS_ZOMBIE
    except psutil.Error as error:
        return isinstance(error, psutil.AccessDenied)


def _usage_document(total: usage.Total) -> dict[str, Any]:
    tokens = {f"{name}_tokens": getattr(total, name) for name in usage.Tokens._fields}
    return camel_cased(
        {"calls": total.calls, **tokens, "cost_micros": total.cost_micros, "unpriced_calls": total.unpriced_calls}
    )
