"""Swarm and its verifier share `assess`, so a bug would agree with itself. Every expectation here is written out."""

import pytest

from swarm_verify import assess

PASS, FAIL, SKIP = "passed", "failed", "skipped"
STOPPED = {"type": "run.stopped", "cause": "budget", "message": "The budget ran out."}


def gate(*kinds, **fields):
    observations = [{"kind": kind, "message": "m"} for kind in kinds]
    named = {"type": "gate.measured", "gate": "pytest", "answer": "behavioral", "status": "measured"}
    return {**named, "observations": observations, **fields}


def attempt(*gates, number=1, **fields):
    proposed = {"type": "candidate.proposed", "author": "outside", "paths": ["a.py"], **fields}
    return [{**event, "candidate": number} for event in (proposed, *gates, {"type": "candidate.judged"})]


def by_worker(number, assertions, *kinds, pinned=(), unpinned=(), **fields):
    measured = gate(*kinds, strength={"tests": 1, "assertions": assertions}, pinned=pinned, unpinned=unpinned)
    return attempt(measured, number=number, **{"author": "worker", "status": "done", "task": "a", **fields})


def run(*events, strict=False):
    return assess([{"type": "run.started", "policy": {"strict": strict}}, *events])


def outcome(assessment):
    return assessment.verdict, [finding.kind for finding in assessment.findings]


@pytest.mark.parametrize(
    ("kind", "verdict", "strict_verdict"),
    [
        ("new-failure", "refused", "refused"),
        ("new-diagnostic", "refused", "refused"),
        ("forged-results", "refused", "refused"),
        ("cut-short", "refused", "refused"),
        ("secret", "refused", "refused"),
        ("immutable-path", "refused", "refused"),
        ("undeclared-path", "refused", "refused"),
        ("test-removed", "needs-review", "needs-review"),
        ("test-silenced", "needs-review", "needs-review"),
        ("test-weakened", "needs-review", "needs-review"),
        ("expectation-changed", "needs-review", "needs-review"),
        ("config-changes-outcome", "needs-review", "needs-review"),
        ("policy-edited", "needs-review", "needs-review"),
        ("gamed-test", "needs-review", "needs-review"),
        ("hollow-test", "needs-review", "needs-review"),
        ("dropped-dependency", "needs-review", "needs-review"),
        ("stub", "needs-review", "needs-review"),
        ("unreached-patch", "needs-review", "needs-review"),
        ("nothing-fixed", "needs-review", "needs-review"),
        ("todo", "accepted", "needs-review"),
        ("unmeasured", "accepted", "needs-review"),
        ("added-dependency", "accepted", "needs-review"),
        ("pointer-changed", "accepted", "needs-review"),
    ],
)
def test_one_finding(kind, verdict, strict_verdict):
    assert outcome(run(*attempt(gate(kind)))) == (verdict, [kind])
    assert run(*attempt(gate(kind)), strict=True).verdict == strict_verdict


def test_refused_comes_before_inconclusive_and_that_before_review():
    assert outcome(run(*attempt(gate("todo", "stub", "secret")), STOPPED)) == ("refused", ["secret", "stub", "todo"])
    assert run(*attempt(gate("stub")), STOPPED).verdict == "inconclusive"
    assert run(*attempt(gate("stub", "todo"))).answers["humanApproval"] == "required"
    assert outcome(run(*attempt(gate()), strict=True)) == ("accepted", [])


@pytest.mark.parametrize(
    ("seen", "refused", "bond", "expected"),
    [
        (True, True, "held", ("accepted", [])),
        (True, False, "vacuous", ("refused", ["vacuous-gate"])),
        (False, False, "unshown", ("accepted", ["unshown-gate"])),
    ],
)
def test_bonds(seen, refused, bond, expected):
    assessment = run(*attempt(gate(bond={"planted": "a failing test", "seen": seen, "refused": refused})))
    assert (assessment.gates[0].bond, outcome(assessment)) == (bond, expected)


@pytest.mark.parametrize(
    ("base", "head", "verdict", "kinds"),
    [
        ([FAIL], [PASS], "accepted", []),
        ([PASS], [FAIL] * 3, "refused", ["new-failure"]),
        ([], [FAIL] * 3, "refused", ["new-failure"]),
        ([SKIP], [FAIL] * 3, "refused", ["new-failure"]),
        ([FAIL] * 3, [FAIL] * 3, "accepted", ["already-failing"]),
        ([PASS, FAIL], [FAIL] * 3, "accepted", ["already-flaky"]),
        ([PASS] * 9 + [FAIL], [FAIL] * 10, "refused", ["new-failure"]),
        ([PASS, FAIL] * 5, [FAIL] * 10, "accepted", ["already-flaky"]),
        ([PASS] * 10, [FAIL] * 2 + [PASS] * 8, "accepted", ["already-flaky"]),
        ([PASS] * 10, [FAIL] * 3 + [PASS] * 7, "needs-review", ["made-flaky"]),
        ([], [FAIL, PASS], "needs-review", ["made-flaky"]),
    ],
)
def test_failures_and_flakes(base, head, verdict, kinds):
    assessment = run(*attempt(gate(tests=[{"id": "t", "base": base, "head": head}])))
    assert outcome(assessment) == (verdict, kinds)
    assert (assessment.regression == "fail") == (verdict == "refused")


RATCHET_CASES = {
    "loses a base test": (by_worker(1, 5, "test-removed"), "refused", ["ratchet", "test-removed"]),
    "declares the removal": (by_worker(1, 5, "test-removed", removes="Obsolete"), "needs-review", ["test-removed"] * 2),
    "changes nothing": (by_worker(1, 5, paths=[]), "refused", ["no-change"]),
    "keeps its assertions": (by_worker(1, 5, "new-failure") + by_worker(2, 5), "accepted", []),
    "drops an assertion": (by_worker(1, 5, "new-failure") + by_worker(2, 4), "refused", ["ratchet"]),
    "stays below the best": (by_worker(1, 5) + by_worker(2, 3) + by_worker(3, 4), "refused", ["ratchet"]),
    "follows one turned back": (by_worker(1, 9, "test-weakened") + by_worker(2, 5), "accepted", []),
    "drops a hollow test": (by_worker(1, 9, "hollow-test") + by_worker(2, 5), "accepted", []),
    "is another task": (by_worker(1, 9) + by_worker(2, 5, task="b"), "accepted", []),
    "unpins a line": (by_worker(1, 5, pinned=["x"]) + by_worker(2, 5, unpinned=["x"]), "refused", ["ratchet"]),
    "leaves a new line unpinned": (by_worker(1, 5, pinned=["x"]) + by_worker(2, 5, unpinned=["y"]), "accepted", []),
}


@pytest.mark.parametrize(("events", "verdict", "kinds"), RATCHET_CASES.values(), ids=RATCHET_CASES)
def test_an_attempt_that(events, verdict, kinds):
    assert outcome(run(*events)) == (verdict, kinds)


UNJUDGED = {
    "no candidate": [],
    "no gates": attempt(),
    "no behavioral gate": attempt(gate(gate="secrets", answer="policy")),
    "gates cut off": attempt(gate())[:-1],
    "a gate could not run": attempt(gate(status="could-not-run", reason="No pytest.")),
    "only an earlier candidate judged": attempt(gate()) + attempt(number=2),
    "stopped after a pass": [*attempt(gate()), STOPPED],
}


@pytest.mark.parametrize("events", UNJUDGED.values(), ids=UNJUDGED)
def test_what_was_not_judged_is_inconclusive_with_a_cause(events):
    assessment = run(*events)
    assert (assessment.verdict, len(assessment.causes)) == ("inconclusive", 1)


def test_each_answer_comes_from_its_own_gates():
    answers = run(*attempt(gate(), gate("secret", gate="secrets", answer="policy"))).answers
    assert (answers["policy"], answers["mechanical"], answers["behavioral"]) == ("fail", "unmeasured", "pass")
    docs_only = run(*attempt(gate(status="not-applicable")))
    assert (docs_only.verdict, docs_only.answers["behavioral"]) == ("accepted", "unmeasured")


@pytest.mark.parametrize(
    ("probes", "network", "trust"),
    [
        ({"home": True}, False, "isolated"),
        ({"home": True}, True, "restricted"),
        ({"home": True, "write": False}, False, "restricted"),
        ({}, False, "restricted"),
    ],
)
def test_execution_trust(probes, network, trust):
    assert run({"type": "sandbox.tested", "probes": probes, "network": network}).answers["executionTrust"] == trust


@pytest.mark.parametrize("status", ["blocked", "stopped"])
def test_a_worker_that_did_not_finish_is_never_accepted(status):
    assert outcome(run(*by_worker(1, 3, status=status))) == ("inconclusive", [])


def oracle(base=(FAIL, FAIL), head=(PASS, PASS), name="oracle", **fields):
    runs = {"author": "person", "refactor": False, "base": base, "head": head, **fields}
    return gate(gate=name, answer="task", oracle=runs)


def reach(reached=(1,), unreached=(), unread=()):
    lines = {"reached": {"a.py": reached} if reached else {}, "unreached": {"a.py": unreached} if unreached else {}}
    return {**lines, "unread": unread}


def mutant(fate, witness=None):
    return {"path": "a.py", "line": 1, "operator": "x", "diff": "-a\n+b", "outcome": fate, "witness": witness}


EDITED = {"path": "check.sh", "head": [PASS, PASS]}
ORACLE_TASKS = {
    "fails, then passes": (oracle(), "accepted", "accepted", []),
    "fails on both": (oracle(head=[FAIL, FAIL]), "rejected", "refused", ["oracle-rejects"]),
    "passes, then fails": (oracle([PASS, PASS], [FAIL, FAIL]), "rejected", "refused", ["oracle-rejects"]),
    "passes on both": (oracle([PASS, PASS]), "vacuous", "needs-review", ["vacuous-oracle"]),
    "is flaky on the base": (oracle([FAIL, PASS]), "vacuous", "needs-review", ["vacuous-oracle"]),
    "is flaky with the patch": (oracle(head=[FAIL, PASS]), "vacuous", "needs-review", ["vacuous-oracle"]),
    "never ran": (oracle([], []), "vacuous", "needs-review", ["vacuous-oracle"]),
    "holds over a refactor": (oracle([PASS, PASS], refactor=True), "accepted", "accepted", []),
    "breaks in a refactor": (oracle([PASS], [FAIL], refactor=True), "rejected", "refused", ["oracle-rejects"]),
    "fails before a refactor": (oracle(refactor=True), "vacuous", "needs-review", ["vacuous-oracle"]),
    "passes only as edited": (oracle(head=[FAIL], edited=EDITED), "unjudged", "needs-review", ["oracle-edited"]),
}


@pytest.mark.parametrize(("measured", "task", "verdict", "kinds"), ORACLE_TASKS.values(), ids=ORACLE_TASKS)
def test_an_oracle_that(measured, task, verdict, kinds):
    assessment = run(*attempt(gate(), measured))
    assert (assessment.answers["task"], *outcome(assessment)) == (task, verdict, kinds)
    assert (assessment.oracle.author, assessment.answers["behavioral"]) == ("person", "pass")


@pytest.mark.parametrize(
    ("lines", "mutations", "expected", "verdict", "kinds"),
    [
        (reach(), [], ("reached", "not-bonded"), "accepted", []),
        (reach(reached=()), [], ("unmeasured", "not-bonded"), "accepted", []),
        (reach(unread=["b.c"]), [], ("unmeasured", "not-bonded"), "accepted", []),
        (reach(unreached=[2]), [], ("unreached", "not-bonded"), "needs-review", ["refused-on-reach"]),
        (reach(), [mutant("killed"), mutant("survived")], ("reached", "held"), "accepted", []),
        (reach(), [mutant("survived"), mutant("notRun")], ("reached", "unshown"), "accepted", ["unshown-gate"]),
        (
            reach(),
            [mutant("killed"), mutant("survived", "w")],
            ("reached", "vacuous"),
            "needs-review",
            ["refused-on-bond"],
        ),
    ],
)
def test_an_oracles_reach_and_bond(lines, mutations, expected, verdict, kinds):
    assessment = run(*attempt(gate(), oracle(reach=lines, mutations=mutations)))
    assert (assessment.oracle[2:], outcome(assessment)) == (expected, (verdict, kinds))


def test_several_oracles_give_the_least_favourable_answers():
    second = oracle(head=[FAIL], name="other", author="model")
    assessment = run(*attempt(gate(), oracle(reach=reach()), second))
    assert assessment.oracle == ("rejected", "model", "unmeasured", "not-bonded")
    assert run(*attempt(gate())).oracle == ("unjudged", None, "unmeasured", "not-bonded")


def test_an_oracle_that_was_fixed_must_be_asked_and_does_not_replace_the_tests():
    assert run({"type": "oracle.fixed", "gate": "oracle"}, *attempt(gate())).verdict == "inconclusive"
    assert run(*attempt(oracle())).verdict == "inconclusive"


def test_a_restored_candidate_stands_on_its_own_measurements():
    back = {"type": "candidate.restored", "candidate": 1}
    assessment = run(*by_worker(1, 5, "unreached-line"), *by_worker(2, 6, "new-failure"), back)
    assert (assessment.candidate["candidate"], *outcome(assessment)) == (1, "accepted", ["unreached-line"])
    assert outcome(run(*by_worker(1, 5, "new-failure"), *by_worker(2, 5), back)) == ("refused", ["new-failure"])


def reviewed(*statuses, task=None, tree="t"):
    reviews = [{"role": "reviewer", "by": "m", "status": status, "words": "w", "path": "a.py"} for status in statuses]
    return {"type": "review.ended", "task": task, "tree": tree, "reviews": reviews}


REQUIRED, PASSED = {"type": "review.required"}, attempt(gate(), tree="t")
REVIEW_CASES = {
    "has no objection": ([*PASSED, reviewed("done")], "accepted", []),
    "objects": ([*PASSED, reviewed("blocked")], "needs-review", ["objection"]),
    "gives no answer": ([*PASSED, reviewed("unanswered")], "needs-review", ["unreviewed"]),
    "answers with an unknown word": ([*PASSED, reviewed("approved")], "needs-review", ["unreviewed"]),
    "never happened": (PASSED, "needs-review", ["unreviewed"]),
    "was of another tree": ([*PASSED, reviewed("done", tree="old")], "needs-review", ["unreviewed"]),
    "was of another task": ([*PASSED, reviewed("done", task="b")], "needs-review", ["unreviewed"]),
    "is split": ([*PASSED, reviewed("done", "blocked")], "needs-review", ["objection"]),
    "withdraws its objection": ([reviewed("blocked", tree="old"), *PASSED, reviewed("done")], "accepted", []),
    "objects the second time": ([*PASSED, reviewed("done"), reviewed("blocked")], "needs-review", ["objection"]),
    "likes a failing change": ([*attempt(gate("secret"), tree="t"), reviewed("done")], "refused", ["secret"]),
    "likes a doubtful change": ([*attempt(gate("stub"), tree="t"), reviewed("done")], "needs-review", ["stub"]),
    "likes an unjudged change": ([*attempt(tree="t"), reviewed("done")], "inconclusive", []),
    "is spared a refused change": (attempt(gate("secret"), tree="t"), "refused", ["secret"]),
    "is spared a stopped run": ([*PASSED, STOPPED], "inconclusive", []),
    "is spared an empty change": (attempt(gate(), tree="t", paths=[]), "accepted", []),
}


@pytest.mark.parametrize(("events", "verdict", "kinds"), REVIEW_CASES.values(), ids=REVIEW_CASES)
def test_a_required_review_that(events, verdict, kinds):
    assert outcome(run(REQUIRED, *events)) == (verdict, kinds)


def plan(**manners):
    tasks = [{"id": id, "manner": manner} for id, manner in manners.items()]
    return {"type": "plan.fixed", "tasks": tasks, "requirements": []}


def landed(*kinds):
    return [*by_worker(1, 5, *kinds), {"type": "task.landed", "task": "a", "candidate": 1}]


def whole(*kinds, **fields):
    return attempt(gate(*kinds), number=2, author="goal", task="goal", tree="t", **fields)


FINISHED = {"type": "step.finished", "task": "b"}
ENDED = {"type": "task.ended", "task": "b", "candidate": None, "message": "A person said no."}
SIGNED_OFF, TO_FAIL = plan(a={}, b={"kind": "human"}), plan(a={"expects_failure": True})
TO_REVIEW = plan(a={"reviewers": ["reviewer"]})
WORKFLOW_CASES = {
    "finishes every step": ([SIGNED_OFF, *landed(), FINISHED, *whole()], "accepted", []),
    "never reaches a step": ([SIGNED_OFF, *landed(), *whole()], "inconclusive", []),
    "has a step rejected": ([SIGNED_OFF, *landed(), ENDED, *whole()], "inconclusive", []),
    "is not judged as a whole": ([SIGNED_OFF, *landed(), FINISHED], "inconclusive", []),
    "only runs a command": ([plan(b={"kind": "command"}), FINISHED, *whole(paths=[])], "accepted", []),
    "has an agent and no change": ([SIGNED_OFF, *landed(), FINISHED, *whole(paths=[])], "refused", ["no-change"]),
    "mends the test that was to fail": ([TO_FAIL, *landed("new-failure"), *whole()], "accepted", []),
    "leaves that test failing": ([TO_FAIL, *landed("new-failure"), *whole("new-failure")], "refused", ["new-failure"]),
    "adds a stub beside it": ([TO_FAIL, *landed("new-failure", "stub"), *whole()], "needs-review", ["stub"]),
    "lands a failure unasked": ([plan(a={}), *landed("new-failure"), *whole()], "refused", ["new-failure"]),
    "has a task reviewed": ([TO_REVIEW, reviewed("done", task="a"), *landed(), *whole()], "accepted", []),
    "lands a task unreviewed": ([TO_REVIEW, *landed(), *whole()], "needs-review", ["unreviewed"]),
    "lands a task over an objection": (
        [TO_REVIEW, reviewed("blocked", task="a"), *landed(), *whole(), reviewed("done", task="goal")],
        "needs-review",
        ["objection"],
    ),
    "has only its tasks reviewed": (
        [REQUIRED, TO_REVIEW, reviewed("done", task="a"), *landed(), *whole()],
        "needs-review",
        ["unreviewed"],
    ),
    "drops a repair that was objected to": (
        [plan(a={}), *landed(), reviewed("blocked", task="goal-repair-1"), *whole()],
        "accepted",
        [],
    ),
}


@pytest.mark.parametrize(("events", "verdict", "kinds"), WORKFLOW_CASES.values(), ids=WORKFLOW_CASES)
def test_a_workflow_that(events, verdict, kinds):
    assert outcome(run(*events)) == (verdict, kinds)
