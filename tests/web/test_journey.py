"""A person's morning, in one real Chromium."""

import re

import pytest
from playwright.sync_api import expect, sync_playwright

from swarm_orchestrator.board import agents, asks, events
from swarm_orchestrator.store.database import open_database
from tests.fleet.conftest import holder  # noqa: F401
from tests.goal.notes import Notes
from tests.review.test_page import OFFLINE
from tests.support.waiting import eventually
from tests.web.server import Server

PATIENCE_MS = 90_000
# It waits until the test has seen it at work.
AGENT = "cat > /dev/null; until [ -e {gate}/open ]; do sleep 0.05; done; echo four >> list.txt; echo Added."
NOTIFICATIONS = "async () => (await (await navigator.serviceWorker.ready).getNotifications()).map(it => it.title)"
DROP = """([name, text]) => {
    const dataTransfer = new DataTransfer();
    dataTransfer.items.add(new File([text], name));
    document.body.dispatchEvent(new DragEvent("drop", { dataTransfer, bubbles: true }));
}"""


@pytest.fixture
def page(tool):
    """It must raise no error, and break no content policy."""
    trouble = []
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=tool("chromium"), args=OFFLINE)
        page = browser.new_page(viewport={"width": 1300, "height": 900})
        page.set_default_timeout(PATIENCE_MS)
        expect.set_options(timeout=PATIENCE_MS)
        page.on("pageerror", lambda error: trouble.append(error))
        page.on("console", lambda message: "Content Security Policy" in message.text and trouble.append(message.text))
        yield page
        browser.close()
    assert not trouble


@pytest.mark.usefixtures("holder")
def test_a_task_lands_a_request_is_answered_and_a_terminal_outlives_the_server(page, tmp_path, configure):
    notes, gate = Notes(tmp_path), tmp_path / "gate"
    gate.mkdir()
    configure(f"agent = \"cmd:sh -c '{AGENT.format(gate=gate)}'\"\nallow_paths = ['{gate}']\n")
    with Server(cwd=notes.root) as server:
        try:
            page.goto(server.address)
            expect(page).to_have_url(f"{server.origin}/")
            dispatch(page, gate)
        finally:
            (gate / "open").touch()
        (branch,) = notes.git("branch", "--list", "--format=%(refname:short)", "swarm/*").split()
        assert notes.git("show", f"{branch}:list.txt").endswith("four")
        answer(page)

        page.keyboard.press("t")
        page.get_by_role("dialog").get_by_label("Command").fill("sh")
        page.keyboard.press("Enter")
        type_into_terminal(page, "kept=$((6 * 7)); echo first $kept", "first 42")
        answer_above_the_terminal(page)

    expect(page.get_by_text("The server is not answering")).to_be_visible()
    with Server(cwd=notes.root, port=server.port) as server:
        expect(page.get_by_text("restarted with a new token")).to_be_visible()
        page.goto(server.address)
        page.keyboard.press("Control+k")
        page.keyboard.type("go term\n")
        page.get_by_role("link", name="sh-1").click()
        type_into_terminal(page, "echo still $kept", "still 42")
        page.set_viewport_size({"width": 390, "height": 800})
        assert page.evaluate("document.documentElement.scrollWidth") == 390


def dispatch(page, gate):
    page.keyboard.type("gb")
    expect(page.get_by_text("No tasks yet")).to_be_visible()
    page.keyboard.type("cAdd four to the list\n")
    page.locator("#task-1").get_by_role("button", name="Dispatch").click()
    expect(page.locator("#column-claimed")).to_contain_text("Add four to the list")
    page.evaluate(DROP, ["note.md", "# Sort the list\n\nBy name."])
    expect(page.locator("#column-ready")).to_contain_text("Sort the list")
    (gate / "open").touch()
    expect(page.locator("#column-done")).to_contain_text("accepted")

    page.keyboard.type("gr")
    page.locator("tbody").get_by_text("Add four to the list").click()
    expect(page.frame_locator("#review").locator(".row.add")).to_contain_text("four")


def answer(page):
    page.keyboard.type("gf")
    with open_database() as database:
        name = agents.seen(database, "claude", "abc", "working").name
        question = asks.open_ask(database, "question", name, "Which order?")
        expect(page).to_have_title("(1) Fleet · Swarm")
        page.get_by_label("Answer").press_sequentially("By na")

        permission = asks.open_ask(database, "permission", name, "rm -r <b>build</b>")
        expect(page.locator(f"#need-{permission.id}")).to_contain_text("rm -r <b>build</b>")
        page.keyboard.type("me\n")
        expect(page.locator(f"#need-{question.id}")).to_have_count(0)

        # A selection outlasts an update, and a draft outlasts its request.
        page.locator(f"#need-{permission.id} pre").select_text()
        late = asks.open_ask(database, "question", name, "Anything else?")
        expect(page).to_have_title("(2) Fleet · Swarm")
        assert page.evaluate("getSelection().toString()") == "rm -r <b>build</b>"
        page.get_by_label("Answer").fill("A draft")
        asks.withdraw(database, late.id, name)
        expect(page.locator(".outdated").get_by_label("Answer")).to_have_value("A draft")
        page.get_by_label("Answer").fill("")

        page.get_by_label("Note").fill("Only that.")
        page.keyboard.press("Enter")
        events.record(database, "agent.prompted", {"text": "Tidy up"}, actor=name)
        assert asks.get(database, permission.id).state == "open"
        page.keyboard.press("Escape")
        page.keyboard.press("1")
        expect(page.locator("h1")).to_have_text("Nothing needs you")
        events.record(database, "tool.asked", {"command": "make all"}, actor=name)
        events.record(database, "tool.done", {"tool": "Bash"}, actor=name)
        expect(page.locator("tbody").first).to_contain_text(re.compile(r"Tidy up\s+make all"))
        answers = [(each.answer, each.note) for each in asks.deliver(database, name)]
        assert answers == [("By name", None), ("allow", "Only that.")]

        page.context.grant_permissions(["notifications"])
        events.record(database, "notice", {"title": "It is stuck", "message": "For ten minutes."})
        assert eventually(lambda: page.evaluate(NOTIFICATIONS)) == ["It is stuck"]


def answer_above_the_terminal(page):
    page.evaluate("frames[0].isTheSame = true")
    with open_database() as database:
        asks.open_ask(database, "plan", agents.seen(database, "codex", "abc", "working", terminal="sh-1").name, "Go?")
    page.get_by_role("button", name="Approve").click()
    expect(page.locator("#view article")).to_have_count(0)
    assert page.evaluate("frames[0].isTheSame")


def type_into_terminal(page, line, expected):
    screen = page.frame_locator("iframe.terminal").locator(".xterm-rows")
    expect(screen).to_contain_text(re.compile(r"[$#]"))
    page.locator("iframe.terminal").click()
    page.keyboard.type(f"{line}\n")
    expect(screen).to_contain_text(expected)
