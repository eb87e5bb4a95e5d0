from email.message import EmailMessage

import pytest

from swarm_orchestrator.base.errors import UsageError
from swarm_orchestrator.operations.intake import import_file, task_from_file
from tests.review.forge import REMOTE, TITLE, WEB, forge

CHECKLIST = b"""\
# Soon\r
- [ ] Add paging
  Twenty a page.
  - [ ] And a test
- [x] Done already
  - [ ] Under a ticked one
```
- [ ] An example
```
<!-- - [ ] Hidden -->
1. [ ] Fix the footer
"""


def test_a_checklist_gives_its_open_items_once(database):
    first, again = (import_file(database, "person", "/r", "TODO.md", CHECKLIST) for _ in range(2))
    drafts = [(each.title, each.body) for each in first.added]
    assert drafts == [("Add paging", "Twenty a page.\n- [ ] And a test"), ("Fix the footer", "")]
    assert (again.added, again.known) == ([], first.added)


def test_a_dropped_page_or_email_is_one_task(database):
    mail = EmailMessage()
    mail["Subject"], mail["From"] = "Größe is wrong", "reporter@example.test"
    mail.set_content("<style>p {}</style><p>It shows 3 &amp; not 4.</p>", subtype="html", charset="latin-1")
    mail.add_attachment(b"\x89PNG", "image", "png", filename="shot.png")
    from_mail = task_from_file(database, "person", "/r", "bug.EML", mail.as_bytes())
    assert from_mail.title == "Größe is wrong"
    assert from_mail.body == "It shows 3 & not 4.\n\nFrom: reporter@example.test\n\nAttachments, not read: shot.png"
    page = task_from_file(database, "person", "/r", "a.md", b"---\ntags: x\n---\n# Title\n\n- [ ] A step\n")
    assert (page.title, page.body) == ("Title", "- [ ] A step")
    for name, data, complaint in (("a.md", b"\xff", "UTF-8"), ("a.png", b"", "neither"), ("a.eml", b"", "no text")):
        with pytest.raises(UsageError, match=complaint):
            task_from_file(database, "person", "/r", name, data)


def test_issues_come_through_gh_with_their_labels_and_without_hidden_text(notes, home, tool):
    tool("gh")
    notes.git("remote", "add", "origin", REMOTE)
    with forge(home) as (env, _):
        one, rest = (notes.swarm("task", "import", each, "--json", env=env).json for each in ("gh:#42", "gh"))
    (task,) = one["added"]
    assert (task["title"], task["type"]) == (TITLE, "bug")
    assert task["body"] == f"It is missing.\n\nThis is the issue at {WEB}/issues/42"
    assert [(each["title"], each["priority"]) for each in rest["added"]] == [("Sort the notes", 0)]
    assert rest["known"] == [task]


def test_no_item_is_lost_to_a_repeated_title_a_quoted_comment_or_a_no_break_space(database):
    text = "# Reader\n- [ ] Test it\n- [ ] Strip `<!--`\n# Writer\n- [ ] Test it\n-\xa0[\xa0]\xa0Last <!-- hidden -->\n"
    added = import_file(database, "person", "/r", "TODO.md", text.encode()).added
    assert [each.title for each in added] == ["Test it", "Strip `<!--`", "Writer: Test it", "Last"]
    assert task_from_file(database, "person", "/r", "a.eml", b"Subject: A\n\nOn <!-- it fails").body.endswith("fails")
