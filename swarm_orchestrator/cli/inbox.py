"""`swarm inbox`, `swarm answer`, `swarm send` and `swarm search`."""

import json
from pathlib import Path

import click

from swarm_orchestrator.base.checkouts import main_worktree
from swarm_orchestrator.base.errors import UsageError
from swarm_orchestrator.board import asks
from swarm_orchestrator.board.events import PERSON
from swarm_orchestrator.board.search import KINDS
from swarm_orchestrator.cli.board_output import at_the_board, respond
from swarm_orchestrator.cli.options import json_option, workspace_option
from swarm_orchestrator.operations import inbox as operations
from swarm_orchestrator.reports.board import ask_lines, hit_lines

HISTORY = 50


@click.command()
@click.argument("ask_id", type=int, required=False, metavar="[ID]")
@click.option("--history", is_flag=True, help=f"The last {HISTORY}, answered or not.")
@json_option
def inbox(ask_id: int | None, history: bool, as_json: bool) -> None:
    """See the requests that wait for you, and your new messages. ID shows one in full."""
    with at_the_board() as (database, caller):
        if ask_id is not None:
            ask = asks.get(database, ask_id)
            payload = json.dumps(ask.payload, indent=2).splitlines() if ask.payload else []
            respond(as_json, "ask", [*ask_lines(ask, whole=True), *payload], ask=ask)
        elif history:
            found = asks.latest(database, HISTORY, None if caller == PERSON else caller)
            respond(
                as_json, "asks", [line for each in found for line in ask_lines(each)] or ["Nothing yet."], asks=found
            )
        else:
            box = operations.read_inbox(database, caller)
            lines = [line for each in (*box.news, *box.waiting) for line in ask_lines(each)]
            respond(as_json, "inbox", lines or ["Nothing waits for you."], **box._asdict())


@click.command()
@click.argument("ids")
@click.argument("text", required=False, metavar="ANSWER")
@click.option("-m", "--note", metavar="TEXT", help="Say why, or what to do instead.")
@click.option("--withdraw", is_flag=True, help="Close it with no answer.")
@json_option
def answer(ids: str, text: str | None, note: str | None, withdraw: bool, as_json: bool) -> None:
    """Answer a request, or several at once: swarm answer 3,4 allow."""
    if not all(each.isdecimal() and len(each) < 19 for each in ids.split(",")) or (text is None) != withdraw:
        raise UsageError('Give the ids and the answer, as in swarm answer 3,4 allow or swarm answer 5 "Use UTC".')
    numbers = [int(each) for each in ids.split(",")]
    with at_the_board() as (database, caller), database.transaction():
        if text is None:
            closed = [operations.dismiss(database, caller, each) for each in numbers]
        else:
            closed = operations.answer(database, caller, numbers, text, note)
    stopped = dict.fromkeys(filter(None, map(operations.run_to_resume, closed)))
    respond(
        as_json,
        "asks",
        [f"{each.kind} {each.id} from {each.sender}: {each.answer or each.state}" for each in closed]
        + [f"That run has stopped. Go on with: swarm resume {run}" for run in stopped],
        asks=closed,
    )


@click.command()
@click.argument("to")
@click.argument("text")
@click.option("--ask", "is_question", is_flag=True, help="It is a question, and stays open until it is answered.")
@click.option("--propose", "is_proposal", is_flag=True, help="It is for a person to approve or reject.")
@click.option("--choice", "choices", multiple=True, metavar="TEXT", help="Offer this answer. Implies --ask.")
@click.option("--wait", type=click.FloatRange(min=0), default=0, metavar="SECONDS", help="Wait for the answer.")
@workspace_option
@json_option
def send(
    to: str,
    text: str,
    is_question: bool,
    is_proposal: bool,
    choices: tuple[str, ...],
    wait: float,
    workspace: Path,
    as_json: bool,
) -> None:
    """Write to an agent, to person, to task:ID for its holder, or to all."""
    kind: asks.Kind = "proposal" if is_proposal else "question" if is_question or choices or wait else "message"
    with at_the_board() as (database, caller):
        sent = operations.send(
            database, caller, to, text, kind=kind, choices=choices, repository=main_worktree(workspace)
        )
        sent = operations.wait_for_answers(database, sent, wait)
    lines = (asks.as_news(each) if each.answer else f"Sent {kind} {each.id} to {each.recipient}." for each in sent)
    respond(as_json, "asks", lines, asks=sent)


@click.command()
@click.argument("words", nargs=-1, required=True)
@click.option("-k", "--kind", type=click.Choice(KINDS))
@click.option("-n", "--limit", type=click.IntRange(1, 1000), default=20, metavar="N", help="Default: 20.")
@click.option("--all", "everywhere", is_flag=True, help="In every repository.")
@workspace_option
@json_option
def search(
    words: tuple[str, ...], kind: str | None, limit: int, everywhere: bool, workspace: Path, as_json: bool
) -> None:
    """Find words in tasks, handoffs, incidents and past results."""
    from swarm_orchestrator.operations.search import search as find

    with at_the_board() as (database, _):
        hits = find(database, " ".join(words), None if everywhere else main_worktree(workspace), kind, limit)
    respond(as_json, "search", [line for each in hits for line in hit_lines(each)] or ["Nothing found."], hits=hits)
