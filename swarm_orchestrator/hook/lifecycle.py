"""The calls that only record and inform: a session's start and end, prompts, finished tools and compaction."""

from typing import Any

from swarm_orchestrator.base.errors import UsageError
from swarm_orchestrator.board import asks, budgets, events, leases, tasks, usage
from swarm_orchestrator.board.scrubbing import for_the_record
from swarm_orchestrator.hook.parent import is_surely_interactive
from swarm_orchestrator.hook.visit import Visit
from swarm_orchestrator.operations.metering import count_spend
from swarm_orchestrator.rules.profiles import is_swarms_own

MAX_PROMPT, MAX_BRIEFED = 500, 1500
SHRUNK_TO = 2 / 3


def started(visit: Visit) -> dict[str, Any]:
    signal = visit.signal
    visit.record(signal.kind or "", for_the_record({"source": signal.text("source") or signal.text("trigger")}))
    # Gemini has yet to compress, and is briefed with its next prompt.
    is_too_soon = signal.text("hook_event_name") == "PreCompress"
    return {} if is_too_soon else signal.telling([briefing(visit), *news(visit)])


def prompted(visit: Visit) -> dict[str, Any]:
    signal, last = visit.signal, events.latest(visit.database, 1, actor=visit.name)
    typed = signal.text("prompt").rpartition("</hook_context>")[2].strip()
    visit.record("agent.prompted", {"text": for_the_record({"text": typed})["text"][:MAX_PROMPT]})
    if signal.can_prompt:
        _withdraw_requests(visit)  # Its user has turned them down at the CLI's own prompt.
    for standing in _standings(visit):
        if standing.level == "stop" and standing.is_reached:
            visit.become("idle")
            return signal.refusing(standing.message)
    is_unbriefed = not last or (signal.program == "gemini" and last[0].kind == "agent.compacted")
    return signal.telling([*([briefing(visit)] if is_unbriefed else []), *news(visit)])


def _withdraw_requests(visit: Visit) -> None:
    for ask in asks.waiting(visit.database, sender=visit.name):
        if ask.kind == "permission":
            asks.withdraw(visit.database, ask.id, visit.name)


def _standings(visit: Visit) -> list[budgets.Standing]:
    try:
        return budgets.standings(visit.database)
    except UsageError:
        return []  # The next tool call says what is wrong with the file.


def tool_done(visit: Visit) -> dict[str, Any]:
    signal, notes = visit.signal, list[str]()
    asked = [each.data for each in visit.since_last("agent.prompted", most=50) if each.kind == "tool.asked"]
    # Swarm's own tools run unasked, so that one of them has run is nobody's yes.
    if any(each.get("decision") == "ask" for each in asked) and not is_swarms_own(signal.tool):
        from swarm_orchestrator.hook import permissions

        permissions.settle(visit)
    facts, context = {"tool": signal.tool[:200], "failed": signal.has_failed}, read_transcript(visit)
    if signal.program == "gemini":
        notes += [note for each in visit.since_last("tool.done", most=50) for note in each.data.get("notes", ())]
        # It does not say when it has compressed by itself, but its context shrinks.
        sizes = [
            each.data["context"] for each in visit.since_last("agent.compacted", most=50) if "context" in each.data
        ]
        if context and sizes and context < sizes[-1] * SHRUNK_TO:
            visit.record("agent.compacted", {"source": "auto"})
            notes.append(briefing(visit))
        facts |= {"context": context} if context else {}
    visit.record("tool.done", facts)
    return signal.telling([*notes, *news(visit)])


def waiting(visit: Visit) -> dict[str, Any]:
    signal, last = visit.signal, events.latest(visit.database, 1, actor=visit.name)
    if not last or last[0].kind != "agent.waiting":
        visit.record("agent.waiting", for_the_record({"message": signal.text("message") or signal.tool}))
    # Claude Code shows its prompt while this runs, and takes whichever answer comes first.
    if signal.program == "claude" and signal.tool and is_surely_interactive():
        from swarm_orchestrator.hook import permissions

        return permissions.answer_from_the_inbox(visit)
    return {}


def ended(visit: Visit) -> dict[str, Any]:
    """Its tasks stay claimed, for a resumed session or until the lease runs out."""
    with visit.database.transaction():
        visit.record("agent.ended", {"reason": visit.signal.text("reason")[:200]})
        _withdraw_requests(visit)
        for lease in (each for each in visit.leases if each.kind == "file"):
            leases.release(visit.database, lease, visit.name)
    read_transcript(visit)
    return {}


def read_transcript(visit: Visit) -> int | None:
    """Counts the spend and notes the model. Returns the tokens in the agent's context."""
    agent = visit.agent
    count_spend(visit.database, agent)
    now = usage.context_of(visit.database, agent.program, agent.session)
    if now and now.model and now.model != agent.model:
        visit.become(agent.activity, now.model)
    return now.tokens if now else None


def news(visit: Visit) -> list[str]:
    """A subagent's context is thrown away, so nothing that is told only once goes to one."""
    return [] if visit.signal.is_a_subagent else list(map(asks.as_news, asks.deliver(visit.database, visit.name)))


def briefing(visit: Visit) -> str:
    database, repository = visit.database, visit.place.repository
    lines = [f"Swarm guards this session, in which you are {visit.name}. Its tools reach the task board and the inbox."]
    for task in tasks.held_by(database, visit.name):
        where = f" Work in {task.worktree}." if task.worktree else ""
        lines.append(f"You hold task {task.id}: {task.title}.{where}\n{task.body[:MAX_BRIEFED]}".rstrip())
    for kind in ("port", "process", "file"):
        if names := [each.name for each in visit.leases if each.kind == kind]:
            lines.append(f"Your {kind} leases: {', '.join(names)[:MAX_BRIEFED]}.")
    if handoff := asks.last_handoff(database, task=visit.task, repository=repository):
        about = f" on task {handoff.task}" if handoff.task else ""
        lines.append(f"The last handoff{about}, from {handoff.sender}: {handoff.text[:MAX_BRIEFED]}")
    for ask in asks.waiting(database, recipient=visit.name):
        lines += [f"Still open: {asks.as_news(ask)[:MAX_BRIEFED]}"] * (ask.owed_to is None)
    if repository and visit.task is None and (ready := tasks.counts(database, repository)["ready"]):
        lines.append(f"Tasks ready to claim, if your user wants that: {ready}.")
    return "\n".join(lines)
