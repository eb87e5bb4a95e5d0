"""Before a tool runs: the rules, the budget, and who else is editing the file."""

import time
from contextlib import suppress
from pathlib import Path
from typing import Any

from swarm_orchestrator.base.checkouts import linked_worktrees, worktree_root
from swarm_orchestrator.base.directories import config_file, private_directory, state_directory
from swarm_orchestrator.board import agents, leases
from swarm_orchestrator.board.events import PERSON
from swarm_orchestrator.board.scrubbing import for_the_record
from swarm_orchestrator.hook.dialects import Signal
from swarm_orchestrator.hook.visit import Visit
from swarm_orchestrator.rules.deciding import decide
from swarm_orchestrator.rules.profiles import is_swarms_own
from swarm_orchestrator.rules.records import as_record
from swarm_orchestrator.rules.settings import RuleSettings
from swarm_orchestrator.rules.shell.calls import UNKNOWN
from swarm_orchestrator.rules.sources import load_rules
from swarm_orchestrator.rules.terms import Decision, Hit, Outcome, Place, is_within

MAX_CLAIMS = 20
STANDING = ("budget.ask", "budget.stop", "models.allowed")


def answer(visit: Visit) -> dict[str, Any]:
    signal, settings = visit.signal, load_rules(Path(visit.place.root))
    action = signal.action()._replace(model=_model(visit, settings))
    decision, notes = decide(action, _among_neighbours(visit), settings), list[str]()
    incidents = decision.hits
    decision = decision.with_hits(*_budget(visit, notes))
    _keep_standing_denial(signal, decision)
    facts = {**as_record(action), "decision": decision.outcome, "directory": visit.place.directory}
    # By the time of the stop, the agent may have left the repository or changed its settings.
    if settings.judge_at_stop and visit.place.repository and visit.place.root == visit.own_root:
        facts["judged_in"] = visit.place.root
    question = refusal = None
    if decision.outcome == "ask":
        from swarm_orchestrator.hook import permissions

        question, refusal = permissions.request(visit, decision)
        facts |= {} if question or refusal else {"approved": True}
    elif decision.outcome == "deny":
        refusal = f"Swarm denied this. {decision.reason}"
    if not refusal:
        notes += _claim_files(visit, decision)
        notes += [f"Swarm ran this as: {decision.rewritten}"] * bool(decision.rewritten)
    # Gemini hears notes only after the tool has run, and reads them from this event then.
    facts |= {key: value for key, value in (("model", action.model), ("notes", notes)) if value}
    visit.record("tool.asked", for_the_record(facts))
    if incidents and "approved" not in facts:
        from swarm_orchestrator.board.incidents import report

        report(visit.database, incidents, action.command or action.tool, visit.name, visit.place.repository, visit.task)
    return signal.refusing(refusal) if refusal else signal.passing(question, decision.rewritten, notes)


def answer_without_database(signal: Signal, place: Place, warning: str) -> dict[str, Any]:
    """Nobody knows who holds what, so every other linked worktree and every port for leasing counts as held."""
    others = {path: "unknown" for path in linked_worktrees(place.repository or place.root) if path != place.root}
    action = signal.action()._replace(model=signal.text("model") or None)
    place = place._replace(worktrees=others, ports=dict.fromkeys(leases.PORTS, "unknown"))
    decision = decide(action, place, load_rules(Path(place.root)))
    with suppress(OSError):
        decision = decision.with_hits(Hit("standing", "deny", _denial_file(signal).read_text(), "tool", signal.tool))
    if decision.outcome == "deny" or (decision.outcome == "ask" and not signal.can_prompt):
        return signal.refusing(f"Swarm denied this. {decision.reason} {warning}")
    return signal.passing(decision.reason if decision.outcome == "ask" else None, decision.rewritten, ())


def _denial_file(signal: Signal) -> Path:
    return state_directory() / "denials" / "".join(filter(str.isalnum, signal.program + signal.session))[:100]


def _keep_standing_denial(signal: Signal, decision: Decision) -> None:
    """What only the database knows is kept beside it too, so that it still holds if the database fails."""
    reasons, file = [hit.reason for hit in decision.hits if hit.rule in STANDING], _denial_file(signal)
    with suppress(OSError):
        if reasons:
            private_directory(file.parent)
            file.write_text(reasons[0])
        elif not is_swarms_own(signal.tool):
            file.unlink()


def _model(visit: Visit, settings: RuleSettings) -> str | None:
    if settings.models and not visit.signal.text("model"):
        from swarm_orchestrator.hook.lifecycle import read_transcript

        read_transcript(visit)
    return visit.signal.text("model") or visit.agent.model


def _budget(visit: Visit, notes: list[str]) -> list[Hit]:
    # An agent that has to stop can still hand its work off.
    if not config_file().exists() or is_swarms_own(visit.signal.tool):
        return []
    from swarm_orchestrator.board import budgets

    breach = budgets.check(visit.database, visit.name)
    if breach is None or breach.level == "warn":
        notes += [breach.message] if breach else []
        return []
    outcome: Outcome = "ask" if breach.level == "ask" else "deny"
    return [Hit(f"budget.{breach.level}", outcome, breach.message, "tool", visit.signal.tool)]


def _among_neighbours(visit: Visit) -> Place:
    """Another agent's worktree is one that it has leased, or a linked one in which it was lately at work."""
    place, database = visit.place, visit.database
    recent = agents.seen_since(database, time.time() - leases.CLAIM_SECONDS)
    # A cleared conversation goes on in the same process under a new name. Codex has all its sessions in one.
    own_pid = None if visit.agent.program == "codex" else visit.agent.pid
    ours = {visit.name, PERSON, *(each.name for each in recent if each.pid and each.pid == own_pid)}
    running = {each.name: each for each in recent if each.activity != "ended" and each.name not in ours}
    worktrees: dict[str, str] = {}
    for agent in running.values():
        if agent.repository == place.repository and agent.directory not in (None, place.repository, visit.own_root):
            root = str(worktree_root(agent.directory or "") or visit.own_root)
            worktrees |= {root: agent.name} if root not in (visit.own_root, place.repository) else {}
    for lease in leases.current(database, "worktree"):
        if lease.holder in ours:
            worktrees.pop(lease.name, None)
        elif lease.name != visit.own_root or lease.holder in running:
            worktrees[lease.name] = lease.holder
    ports = {int(each.name): each.holder for each in leases.current(database, "port") if each.holder not in ours}
    return place._replace(worktrees=worktrees, ports=ports)


def _claim_files(visit: Visit, decision: Decision) -> list[str]:
    """Warns when another agent has edited a file since this one last did."""
    place, notes = visit.place, []
    last_edits = {each.name: each.expires or 0 for each in visit.leases if each.kind == "file"}
    paths = [each.path for each in decision.touches if each.verb != "read" and not {UNKNOWN, "*"} & set(each.path)]
    for path in list(dict.fromkeys(paths))[:MAX_CLAIMS]:
        root = place.around(path).root
        if is_within(path, root) and place.repository and _is_a_file(Path(path)):
            name = path[len(root) + 1 :]
            others = leases.claim_file(visit.database, visit.name, place.repository, name, visit.task)
            for other in (each for each in others if (each.expires or 0) > last_edits.get(name, 0)):
                notes.append(f'{other.holder} is editing {name} too. Agree on it: swarm send {other.holder} "..."')
    return notes


def _is_a_file(path: Path) -> bool:
    """Or could become one."""
    try:
        return not path.is_dir() and not path.parent.is_file()
    except OSError:
        return False
