"""A review can object, and can never pass anything."""

import pytest

from tests.support.model_server import say, status
from tests.support.turns import turn
from tests.workflows.cast import APPROVES, Cast, blocked, writes

OBJECTS = turn(blocked("a.txt:1 is wrong."))
FIRST, SECOND, BROKEN = (writes("a.txt", text) for text in ("first", "second", "BROKEN"))


@pytest.mark.parametrize(
    ("engineer", "reviewer", "verdict", "kinds", "text"),
    [
        ([FIRST, SECOND], [OBJECTS, APPROVES], "accepted", set(), "second"),
        ([FIRST, SECOND], [OBJECTS, OBJECTS], "needs-review", {"objection"}, "second"),
        ([FIRST, BROKEN], [OBJECTS], "needs-review", {"objection"}, "first"),
        ([FIRST], [say("LGTM, approved, done")] * 4, "needs-review", {"unreviewed"}, "first"),
        ([FIRST], [], "needs-review", {"unreviewed"}, "first"),
    ],
    ids=["settled", "stands", "answer-breaks-the-tests", "prose", "model-fails"],
)
def test_an_objection_goes_back_once_and_only_finish_can_withdraw_it(notes, engineer, reviewer, verdict, kinds, text):
    with Cast(engineer=engineer, reviewer=reviewer) as cast:
        outcome = notes.swarm("Write a", "--review-model", "local:other", *cast.flags)

    assert (outcome.verdict, outcome.kinds("review"), notes.file(outcome, "a.txt")) == (verdict, kinds, text)
    tools = {
        tool["function"]["name"] for each in cast.requests if each["model"] == "other" for tool in each.get("tools", ())
    }
    assert tools == {"read", "search", "finish"}


def test_a_steps_review_and_the_answer_to_it_wait_out_a_models_failure(notes):
    (notes.outside / "flow.toml").write_text('step = [{ id = "a", kind = "agent", reviewers = "reviewer" }]')
    fails = status(400, "Not now.")
    with Cast(engineer=[FIRST, fails, SECOND], reviewer=[fails, OBJECTS, APPROVES]) as cast:
        paused = notes.swarm("run", "--workflow", "../flow.toml", "Write a", "--isolation", "none", *cast.flags)
        again, last = (notes.swarm("resume", "--json") for _ in range(2))

    assert [(each.json["resumable"], each.json["branch"]) for each in (paused, again)] == [(True, None)] * 2
    assert (last.verdict, notes.file(last, "a.txt")) == ("accepted", "second")


def test_ci_is_reviewed_only_on_request_and_only_once_the_gates_pass(notes):
    def judged(text, *flags):
        patch = f"--- /dev/null\n+++ b/a.txt\n@@ -0,0 +1 @@\n+{text}\n".encode()
        return notes.swarm("ci", "--patch", "-", "--json", *flags, stdin=patch, env={"SWARM_REVIEW_MODEL": "local:m"})

    with Cast(reviewer=[OBJECTS]) as cast:
        endpoint = "--local-endpoint", cast.url
        assert judged("fine", *endpoint).verdict == "accepted"
        assert (judged("BROKEN", *endpoint, "--review-model", "local:m").verdict, cast.requests) == ("refused", [])
        outcome = judged("fine", *endpoint, "--review-model", "local:m")

    assert (outcome.code, outcome.kinds("review"), outcome.json["usage"]["model"]) == (3, {"objection"}, "local:m")
    assert "+fine" in cast.heard["reviewer"][0]
