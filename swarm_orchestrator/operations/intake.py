"""Tasks that come from elsewhere: a Markdown file, an email, or GitHub's issues."""

from collections.abc import Iterable, Sequence
from pathlib import Path, PurePath
from typing import NamedTuple

from swarm_orchestrator.base.documents import read_text
from swarm_orchestrator.base.errors import UsageError
from swarm_orchestrator.board import tasks
from swarm_orchestrator.board.tasks import Task
from swarm_orchestrator.connectors import documents
from swarm_orchestrator.connectors.documents import Draft
from swarm_orchestrator.connectors.forge import Issue, visible
from swarm_orchestrator.connectors.github import GitHub
from swarm_orchestrator.operations.tasks import add_task
from swarm_orchestrator.store.database import Database

MAX_FILE_BYTES = 25_000_000
TYPES = {"enhancement": "feature", "documentation": "docs"} | {each: each for each in tasks.TYPES}
PRIORITIES = {f"p{each}": each for each in tasks.PRIORITIES}


class Imported(NamedTuple):
    added: list[Task]
    known: list[Task]
    """Imported before, and left as they are."""


def task_from_file(database: Database, caller: str, repository: str, name: str, data: bytes) -> Task:
    """One task from the whole of a Markdown or .eml file."""
    return _add(database, caller, repository, _whole(name, data))


def import_file(database: Database, caller: str, repository: str, name: str, data: bytes) -> Imported:
    """A task for each unticked item of a Markdown checklist. Any other file is one task."""
    items = None if _is_email(name, data) else documents.checklist(_text(name, data))
    drafts = [_whole(name, data)] if items is None else items
    sourced = ((f"{PurePath(name).name}: {each.title}", each) for each in drafts)
    return _import(database, caller, repository, sourced)


def import_issues(
    database: Database, caller: str, repository: str, number: int | None = None, labels: Sequence[str] = ()
) -> Imported:
    """One issue, or the open ones that have all the labels."""
    root, forge = Path(repository), GitHub()
    issues = [forge.issue(root, number)] if number else forge.open_issues(root, labels)
    return _import(database, caller, repository, ((each.url, _from_issue(each)) for each in issues))


def _from_issue(issue: Issue) -> Draft:
    labels = [each.casefold() for each in issue.labels]
    kind, priority = (next((table[each] for each in labels if each in table), None) for table in (TYPES, PRIORITIES))
    body = f"{visible(issue.body)}\n\nThis is the issue at {issue.url}".strip()
    return Draft(visible(issue.title) or issue.url, body, {"type": kind, "priority": priority})


def _is_email(name: str, data: bytes) -> bool:
    suffix = PurePath(name).suffix.lower()
    if suffix not in (".md", ".markdown", ".txt", ".eml", ""):
        raise UsageError(f"{name} is neither Markdown nor an email (.eml).")
    if len(data) > MAX_FILE_BYTES:
        raise UsageError(f"{name} is larger than the limit of {MAX_FILE_BYTES:,} bytes.")
    return suffix == ".eml"


def _text(name: str, data: bytes) -> str:
    return documents.without_comments(read_text(data, name, MAX_FILE_BYTES))


def _whole(name: str, data: bytes) -> Draft:
    draft = documents.email(data) if _is_email(name, data) else documents.page(_text(name, data))
    if not draft.title:
        raise UsageError(f"{name} has no text to make a task of.")
    return draft


def _import(database: Database, caller: str, repository: str, drafts: Iterable[tuple[str, Draft]]) -> Imported:
    imported = Imported([], [])
    with database.transaction():
        for source, draft in drafts:
            if known := tasks.from_source(database, repository, source):
                imported.known.append(known)
            else:
                imported.added.append(_add(database, caller, repository, draft, source))
    return imported


def _add(database: Database, caller: str, repository: str, draft: Draft, source: str | None = None) -> Task:
    title, body = draft.title, draft.body
    if len(title) > tasks.MAX_TITLE:
        title, body = f"{title[: tasks.MAX_TITLE // 2].rsplit(' ', 1)[0]}...", f"{title}\n\n{body}".strip()
    return add_task(database, caller, repository, title, body=body, source=source, **draft.fields)
