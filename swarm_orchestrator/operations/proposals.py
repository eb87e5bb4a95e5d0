"""The lead agent's proposals, carried out in the name of the person who approved them."""

from swarm_orchestrator.board import asks, tasks
from swarm_orchestrator.board.asks import Ask
from swarm_orchestrator.board.events import PERSON
from swarm_orchestrator.store.database import Database
from swarm_orchestrator.watchers.lead import LEAD


def approved(database: Database) -> list[Ask]:
    """Each is returned once."""
    heard = (each for each in asks.deliver(database, LEAD) if (each.kind, each.sender) == ("proposal", LEAD))
    return [each for each in heard if (each.answer, each.answered_by) == ("approve", PERSON)]


def carry_out(database: Database, proposal: Ask) -> str:
    match proposal.payload:
        case {"action": "assign", "task": task, "agent": agent}:
            from swarm_orchestrator.operations.tasks import assign_task

            assign_task(database, PERSON, task, agent)
            return f"Assigned task {task} to {agent}."
        case {"action": "dispatch", "task": task}:
            from swarm_orchestrator.operations.dispatch import dispatch_tasks

            run = dispatch_tasks(database, PERSON, tasks.get(database, task).repository, [task])
            return f"Dispatched task {task} as run {run}."
        case {"action": "advise", "request": request, "answer": answer}:
            from swarm_orchestrator.operations import inbox

            inbox.answer(database, PERSON, [request], answer, f"As proposal {proposal.id} advised.")
            return f"Answered request {request}."
    return f"Proposal {proposal.id} called for nothing."
