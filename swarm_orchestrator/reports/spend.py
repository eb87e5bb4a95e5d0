"""What agents and runs have spent."""

from datetime import date, timedelta

from swarm_orchestrator.base.errors import UsageError
from swarm_orchestrator.board import agents, runs, tasks, usage
from swarm_orchestrator.reports.tables import Cell, Column, Row, Scope, Table, grouping_column
from swarm_orchestrator.store.database import Database

GROUPINGS = {
    "day": ("day",),
    "project": ("repository",),
    "model": ("model",),
    "task": ("task", "program", "session"),
    "agent": ("program", "session"),
    "program": ("program",),
}
AMOUNTS = (
    Column("calls", "Calls", "count"),
    Column("inputTokens", "Input", "tokens"),
    Column("cacheReadTokens", "Cached", "tokens"),
    Column("outputTokens", "Output", "tokens"),
    Column("unpricedCalls", "Unpriced", "count"),
    Column("costMicros", "Cost", "money"),
)


def spend(database: Database, scope: Scope, by: str) -> Table:
    first_day = usage.day_of(scope.since)
    parts: dict[Cell, list[usage.Total]] = {}
    for key, total in usage.grouped(database, GROUPINGS[by], first_day, scope.repository):
        parts.setdefault(_label(database, by, key), []).append(total)
    if by == "day" and parts:
        start = date.fromisoformat(min(map(str, parts)))
        for days in range((date.today() - start).days + 1):
            parts.setdefault((start + timedelta(days)).isoformat(), [])
    totals = [(label, _sum(each)) for label, each in parts.items()]
    totals.sort(key=lambda each: str(each[0]) if by == "day" else (-each[1].known_micros, -each[1].input))
    whole = _sum([total for _, total in totals])
    notes = ["Costs are list prices for the API. A subscription is billed otherwise."]
    if whole.unpriced_calls:
        by_model = usage.grouped(database, ("model",), first_day, scope.repository)
        unknown = ", ".join(str(model) for (model,), total in by_model if total.unpriced_calls)
        notes.append(f"No price is known for {unknown}, so costs and budgets leave those calls out.")
    return Table(
        f"Spend by {by} {scope.period}",
        (grouping_column(by), *AMOUNTS),
        [_row(*each) for each in totals],
        f"Nothing was spent {scope.period}. This counts Swarm's runs, and the transcripts of Claude Code, Codex and "
        "Gemini CLI.",
        _row("Total", whole),
        tuple(notes),
        "costMicros",
    )


def _label(database: Database, by: str, key: tuple[str | int | None, ...]) -> Cell:
    match by, key:
        case "task", (int(task), _, _):
            try:
                return f"#{task} {tasks.get(database, task).title}"
            except UsageError:
                return f"#{task}"
        case "task", (None, usage.RUN, str(session)):
            run = runs.get(database, session)
            return f"{' '.join(run.title.split())} ({session})" if run else runs.actor(session)
        case "task", _:
            return "(no task)"
        case "agent", (usage.RUN, str(session)):
            return runs.actor(session)
        case "agent", (str(program), str(session)):
            agent = agents.of_session(database, program, session)
            return agent.name if agent else f"{program} {session}"
    return key[0] or "(none)"


def _sum(totals: list[usage.Total]) -> usage.Total:
    return usage.Total(*map(sum, zip(*totals, strict=True)))


def _row(label: Cell, total: usage.Total) -> Row:
    return label, total.calls, total.input, total.cache_read, total.output, total.unpriced_calls, total.cost_micros
