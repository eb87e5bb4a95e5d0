"""At the end of a turn that may have changed something, the gates decide whether "done" is true."""

import gc
import re
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from swarm_orchestrator.base.errors import SwarmError
from swarm_orchestrator.board import events, tasks
from swarm_orchestrator.board.events import Event
from swarm_orchestrator.board.scrubbing import MAX_TEXT, for_the_record
from swarm_orchestrator.hook.dialects import Signal
from swarm_orchestrator.hook.lifecycle import news, read_transcript
from swarm_orchestrator.hook.visit import Visit
from swarm_orchestrator.rules.deciding import only_looks
from swarm_orchestrator.rules.profiles import is_swarms_own
from swarm_orchestrator.rules.records import from_record
from swarm_orchestrator.rules.settings import RuleSettings
from swarm_orchestrator.rules.sources import load_rules
from swarm_orchestrator.rules.terms import Place
from swarm_orchestrator.store.database import Database

WAY_OUT = 'Put that right before you stop. If you cannot, or need the user, end with a line that starts "Blocked:".'
# A summary's "Blocked: none" says the opposite.
BLOCKED = r"(?im)^[^\w\n]*blocked[^\w\n]*:(?![^\w\n]*(?:none|nothing|no|n/a|0)[^\w\n]*$)"
WORST_FIRST = ("refused", "inconclusive", "needs-review", "accepted")
MAX_FINDINGS = 3500


class Judgement(NamedTuple):
    verdict: str
    findings: str
    run: str | None = None


def stopped(visit: Visit) -> dict[str, Any]:
    signal, settings = visit.signal, load_rules(Path(visit.place.root))
    read_transcript(visit)
    turn = visit.since_last("agent.stopped")
    refusals = [each for each in turn if each.kind == "stop.refused"]
    judgement = Judgement(*(refusals[-1].data[key] for key in Judgement._fields)) if refusals else None
    asked = [each.data for each in turn if each.kind == "tool.asked" and each.id > (refusals[-1].id if refusals else 0)]
    # Work that was left refused is judged again with the next, or a commit would make it part of the base.
    last_stop = events.latest(visit.database, 1, actor=visit.name, kind="agent.stopped")
    since = last_stop[0].data.get("unsettled_since") if last_stop else None
    if any(_may_have_changed_files(data, visit.place) for data in asked):
        judgement = _judge_work(visit, settings, turn, since or turn[0].at)
        since = since if judgement else None
    if judgement:
        since = since or turn[0].at if judgement.verdict in ("refused", "inconclusive") else None
    # What needs review may be meant, so the agent hears of it once.
    turned_back = {"refused"} | ({"needs-review"} - {each.data["verdict"] for each in refusals})
    may_refuse = len(refusals) < settings.stop_refusals and not _is_blocked(signal)
    if judgement and judgement.verdict in turned_back and may_refuse:
        visit.record("stop.refused", for_the_record({**judgement._asdict(), "count": len(refusals) + 1}))
        return signal.refusing("\n\n".join([_refusal(judgement), *news(visit)]))
    if unheard := news(visit):
        return signal.refusing("\n\n".join(["Before you stop, Swarm has news for you.", *unheard]))
    visit.become("idle")
    facts: dict[str, Any] = {"verdict": judgement.verdict, "run": judgement.run} if judgement else {}
    visit.record("agent.stopped", facts | ({"unsettled_since": since} if since else {}))
    return _for_the_user(judgement)


def stopped_without_database(signal: Signal, place: Place) -> dict[str, Any]:
    """Refusals cannot be counted, but the CLI says whether there has been one."""
    settings = load_rules(Path(place.root))
    if not settings.judge_at_stop or place.repository is None or signal.fields.get("stop_hook_active"):
        return {}
    judgement = _judge(place.root)
    if judgement and judgement.verdict == "refused" and settings.stop_refusals and not _is_blocked(signal):
        return signal.refusing(_refusal(judgement))
    return _for_the_user(judgement)


def _may_have_changed_files(asked: dict[str, Any], place: Place) -> bool:
    action = from_record(asked)
    is_cut = len(action.command or "") >= MAX_TEXT
    return asked["decision"] != "deny" and not is_swarms_own(action.tool) and (is_cut or not only_looks(action, place))


def _is_blocked(signal: Signal) -> bool:
    return re.search(BLOCKED, signal.text("last_assistant_message") or signal.text("prompt_response")) is not None


def _refusal(judgement: Judgement) -> str:
    return f"Swarm's gates did not accept this work.\n{judgement.findings}\n\n{WAY_OUT}"


def _for_the_user(judgement: Judgement | None) -> dict[str, Any]:
    if judgement is None:
        return {}
    details = "" if judgement.verdict == "accepted" else f"\n{judgement.findings}"
    return {"systemMessage": f"Swarm's verdict on this work: {judgement.verdict}.{details}"}


def _judge_work(visit: Visit, settings: RuleSettings, turn: Sequence[Event], since: float) -> Judgement | None:
    """The agent's tasks or, if they are untouched, each checkout that opted in while it worked there."""
    held = tasks.held_by(visit.database, visit.name)
    roots = [each.data["judged_in"] for each in turn if "judged_in" in each.data]
    roots += [visit.place.root] * (settings.judge_at_stop and visit.place.repository is not None)
    judgement = _worst(_judge(visit.place.root, task=task, database=visit.database) for task in held)
    judgement = judgement or _worst(_judge(root, since) for root in dict.fromkeys(roots) if Path(root).is_dir())
    if judgement is None and held:
        return Judgement("inconclusive", f"Task {held[0].id} has no changes in {held[0].worktree or 'its checkout'}.")
    if settings.faults and not roots and not held:
        return Judgement("inconclusive", f"The gates did not run. {settings.faults[0].reason}")
    return judgement


def _worst(judgements: Iterable[Judgement | None]) -> Judgement | None:
    return min(filter(None, judgements), key=lambda each: WORST_FIRST.index(each.verdict), default=None)


def _judge(
    root: str, since: float | None = None, task: tasks.Task | None = None, database: Database | None = None
) -> Judgement | None:
    """None if nothing has changed."""
    gc.enable()
    from swarm_orchestrator.operations.turns import judge_turn
    from swarm_orchestrator.reports.summary import verdict_lines

    try:
        if task and database:
            from swarm_orchestrator.operations.claims import judge_task
            from swarm_orchestrator.operations.run import RunRequest

            result = judge_task(database, task, RunRequest(Path(root)))
        else:
            result = judge_turn(Path(root), since)
    except (SwarmError, OSError) as error:
        return Judgement("inconclusive", str(error))
    if result.assessment.candidate and not result.assessment.candidate["paths"]:
        return None
    findings = "\n".join(text for text, _ in verdict_lines(result)).strip()
    return Judgement(result.assessment.verdict, findings[:MAX_FINDINGS], result.run)
