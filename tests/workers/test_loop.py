"""The model loop through the real program and SDK, on a project whose gates cost milliseconds."""

import itertools
import json

import pytest

from swarm_orchestrator.models.protocol import AssistantMessage, Reply, Request, ToolCall, ToolResult, Usage
from swarm_orchestrator.models.wires.text_protocol import as_text, protocol_for, read_reply
from swarm_orchestrator.workers.conversation import Conversation
from swarm_orchestrator.workers.long_output import condensed
from swarm_orchestrator.workers.role import ENGINEER
from tests.support.model_server import ModelServer, say, status
from tests.support.projects import buggy_shop
from tests.support.turns import BLOCKED, edit, shell, turn

DECLARE = ("declare", {"files": ["**"]})
DONE = ("finish", {"status": "done", "summary": "Written."})
WRITE = turn(DECLARE, shell("echo a > a.txt"), DONE)


def run(project, script, *flags, task="Write a.txt for me", models=("m",)):
    with ModelServer(script, models=models) as server:
        outcome = project.swarm(task, "--json", "--local-endpoint", server.url, *flags)
    outcome.requests = server.requests
    return outcome


def test_it_starts_informed_and_hears_what_already_fails(tmp_path):
    project = buggy_shop(tmp_path / "shop")
    project.write(
        {"AGENTS.md": "Prices are whole cents.", ".swarm/roles/engineer.md": "Be brief.\n{{built-in}}"}
    ).commit()
    waits = itertools.count()

    def until_told(request):
        return turn(
            BLOCKED
            if "failed before" in str(request) and "Run tests" in str(request)
            else shell(f"sleep 0.3 # {next(waits)}")
        )

    outcome = run(project, itertools.repeat(until_told), task="Pad the cents in `label`")

    system, first = (message["content"] for message in outcome.requests[0]["messages"])
    assert system.startswith("Be brief.\nYou are an engineer")
    assert all(
        text in first for text in ("Prices are whole cents.", "7\tdef label(cents)", "def test_label_pads_cents()")
    )
    assert "Run tests with: " in str(outcome.requests[-1])
    assert "tests/test_prices.py::test_label_pads_cents: " in str(outcome.requests[-1])
    assert len(json.dumps(outcome.requests[0] | {"messages": [system]})) <= 6000


def test_each_request_extends_the_last_but_for_a_few_deep_trims(notes):
    reads = [turn(shell(f"seq {number} 3000")) for number in range(24)]
    outcome = run(notes, [*reads, WRITE], models=[{"id": "m", "max_model_len": 20_000}])

    sent = [request["messages"] for request in outcome.requests]
    trims = sum(later[: len(earlier)] != earlier for earlier, later in itertools.pairwise(sent))
    assert (outcome.verdict, 0 < trims <= 9) == ("accepted", True)
    assert max(len(json.dumps(each)) for each in sent) < 20_000 * 4
    assert all(request["tools"] == outcome.requests[0]["tools"] for request in outcome.requests)


def test_it_recovers_from_an_overflow_and_keeps_under_the_window_that_it_learned(notes):
    script = iter([*(turn(shell(f"seq {number} 3000")) for number in range(8)), WRITE])

    def small_window(request):
        return status(400, "exceed_context_size_error") if len(json.dumps(request)) > 40_000 else next(script)

    outcome = run(notes, itertools.repeat(small_window))

    assert (outcome.verdict, len(outcome.requests) <= 11) == ("accepted", True)
    assert outcome.requests[-1]["messages"][1] == outcome.requests[0]["messages"][1]


def test_two_steps_that_undo_each_other_are_warned_about_and_stopped(notes):
    there, back = (turn(DECLARE, edit("list.txt", a, b)) for a, b in (("two", "2"), ("2", "two")))
    outcome = run(notes, itertools.cycle([there, back]))

    assert (outcome.code, len(outcome.requests) <= 11) == (4, True)
    assert "three times" in str(outcome.requests[-1]) and "same calls" in outcome.json["causes"][0]


def test_running_the_same_tests_between_new_edits_is_no_loop(notes):
    rounds = [each for n in range(7) for each in (turn(shell(f"echo {n} > a.txt")), turn(shell("sh test.sh")))]

    assert run(notes, [*rounds, WRITE]).verdict == "accepted"


def test_a_server_without_tools_gets_them_in_text(notes):
    script = [
        status(400, "m does not support tools"),
        say("<function=edit><parameter=path>list.txt</parameter><parameter=old>two</parameter><parameter=new>2"),
        say("Here is the note.\n\n**a.txt**\n```text\nhello\n```"),
    ]
    outcome = run(notes, script)

    assert (outcome.verdict, notes.file(outcome, "a.txt"), notes.file(outcome, "list.txt")) == (
        "accepted",
        "hello",
        "one\n2\nthree",
    )
    last = outcome.requests[-1]
    assert "tools" not in last and [each["role"] for each in last["messages"]] == [
        "system",
        "user",
        "assistant",
        "user",
    ]


def test_a_model_that_only_talks_is_given_text_and_then_a_schema(notes):
    calls = [
        {"name": "write", "arguments": {"path": "a.txt", "content": "a\n"}},
        {"name": DONE[0], "arguments": DONE[1]},
    ]
    outcome = run(notes, [say("Sure!")] * 3 + [say(json.dumps(call)) for call in calls])

    forms = [("tools" in request, "response_format" in request) for request in outcome.requests]
    assert (outcome.verdict, forms) == ("accepted", [(True, False)] * 2 + [(False, False)] + [(False, True)] * 2)


def test_auto_model_moves_up_only_when_the_gates_turn_an_attempt_back(notes):
    broken = say(thinking="Cheap thoughts.", calls=[DECLARE, shell("echo BROKEN > a.txt"), DONE])
    with ModelServer([turn(shell("true")), broken, WRITE]) as server:
        env = {"ANTHROPIC_API_KEY": "dummy-key-for-tests", "ANTHROPIC_BASE_URL": server.url}
        outcome = notes.swarm("Write a note", "--json", "--auto-model", env=env)

    assert [request["model"] for request in server.requests] == ["claude-haiku-5-5"] * 2 + ["claude-sonnet-5-6"]
    assert (outcome.verdict, "Cheap thoughts." in str(server.requests[-1])) == ("accepted", False)


def test_long_output_keeps_its_head_its_tail_and_its_failures():
    lines = [f"test_{number} passed" for number in range(5000)]
    lines[2500:2502] = ["FAILED test_middle", "  expected 1, got 2"]

    shown = condensed("\n".join(lines), 2000)

    assert len(shown) <= 2100
    assert all(
        text in shown for text in ("test_0 passed", "FAILED test_middle\n  expected 1, got 2", "test_4999 passed")
    )


def test_a_trim_keeps_the_users_words_and_the_protocol(tmp_path):
    talk = Conversation(tmp_path / "talk.jsonl")

    def reads():
        for id in "abc":
            talk.hear(Reply(AssistantMessage("Hmm. " * 200, (ToolCall(id, "read", "{}"),)), "tool_calls", Usage()))
            talk.answer(ToolResult(id, "text"))

    talk.tell("The task.", 1)
    for _ in range(2):
        talk.hear(Reply(AssistantMessage("Sure! " * 500), "end", Usage()))
        talk.tell("Call a tool.")
    reads()
    talk.start_over()
    talk.tell("The revision.", 1)
    talk.steer("Keep the name.")
    talk.take_steering()
    for round in (2, 3):
        talk.tell(f"Findings {round}.", round)
        reads()
        assert talk.trim(500)

    request = Request("", Conversation(talk.path).messages, ENGINEER.specifications)
    sent = str(as_text(request, "text").messages)
    assert (protocol_for(request, "native"), sent.count("Hmm."), "Findings 2." in sent) == ("text", 200, False)
    assert all(text in sent for text in ("The task.", "The revision.", "Keep the name.", "Findings 3."))


def test_a_revision_reaches_a_model_that_would_not_call_a_tool(notes):
    with ModelServer([say("Sure!")] * 8) as server:
        notes.swarm("Write a note", "--local-endpoint", server.url)
        notes.swarm("revise", "Name it a.txt")

    assert "Name it a.txt" in str(server.requests[4])


@pytest.mark.parametrize("kind", ["sh", ""])
def test_a_whole_file_is_never_cut_at_a_fence_inside_it(kind):
    content, request = (
        f"Run:\n```{kind}\nmake\n```\nDone.\n",
        Request("", [AssistantMessage("")], ENGINEER.specifications),
    )

    def written(fence):
        calls = read_reply(AssistantMessage(f"README.md\n{fence}\n{content}{fence}"), request).calls
        return [json.loads(call.arguments)["content"] for call in calls if call.name == "write"]

    assert (written("```"), written("````")) == ([], [content])


def test_a_submodule_named_like_code_is_no_file_and_a_partly_read_file_stays_unread(notes):
    notes.write({"long.txt": "line\n" * 700}).commit()
    notes.git("update-index", "--add", "--cacheinfo", f"160000,{'1' * 40},highlight.js")
    notes.git("commit", "-m", "Add a submodule")
    overwrite = turn(("write", {"path": "long.txt", "content": "short\n"}))
    with ModelServer([turn(("read", {"path": "long.txt"})), WRITE, overwrite, turn(BLOCKED)]) as server:
        assert notes.swarm("Mention highlight in a note", "--local-endpoint", server.url).code == 0
        notes.swarm("revise", "Shorten the long one")

    assert "you have not read" in str(server.requests[-1])
