"""Check a Swarm bundle: python3 -I verify.py BUNDLE --signer FINGERPRINT_OR_KEY

One file, standard library only, Python 3.9+. It executes nothing from a bundle.
"""

import sys

# Without -I, Python looks for modules beside this file first, and a bundle may hold anything. So nothing is imported
# before this line but `sys`, which is built in: not even `__future__`, hence Optional in the annotations.
if __name__ == "__main__" and not (sys.flags.isolated or getattr(sys.flags, "safe_path", False)):
    del sys.path[0]

import binascii
import hashlib
import io
import json
import os
import re
import stat
import time
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import IO, TYPE_CHECKING, Any, NamedTuple, Optional, TextIO

if TYPE_CHECKING:
    import argparse

Event = Mapping[str, Any]

# --- The verdict: a pure function of the journal's measurements. Swarm itself calls this same code. ---

EXIT_CODES = {"accepted": 0, "refused": 1, "needs-review": 3, "inconclusive": 4}

KINDS_BY_SEVERITY = {
    "refuse": (
        "new-failure",
        "new-diagnostic",
        "vacuous-gate",
        "forged-results",
        "cut-short",
        "secret",
        "immutable-path",
        "undeclared-path",
        "no-change",
        "ratchet",
        "oracle-rejects",
    ),
    "review": (
        "test-removed",
        "test-silenced",
        "test-weakened",
        "expectation-changed",
        "config-changes-outcome",
        "policy-edited",
        "gamed-test",
        "hollow-test",
        "made-flaky",
        "stub",
        "dropped-dependency",
        "unreached-patch",
        "nothing-fixed",
        "vacuous-oracle",
        "oracle-edited",
        "refused-on-reach",
        "refused-on-bond",
        "objection",
        "unreviewed",
    ),
    "gap": (
        "already-failing",
        "already-flaky",
        "unreached-line",
        "surviving-mutant",
        "coverage-exclusion",
        "todo",
        "unmeasured",
        "unshown-gate",
        "added-dependency",
        "advisory-diagnostic",
        "pointer-changed",
    ),
}
SEVERITY = {kind: severity for severity, kinds in KINDS_BY_SEVERITY.items() for kind in kinds}
SEVERITY_ORDER = tuple(KINDS_BY_SEVERITY)

LOSSES = frozenset({"test-removed", "test-silenced", "test-weakened"})
# The worker is told to undo these, so an attempt that has one cannot set the bar for the next.
NEVER_A_BASELINE = frozenset({"ratchet", "hollow-test", "undeclared-path", "immutable-path", "secret"})

FAILURES_THAT_SHOW_A_NEW_FLAKE = 3
RUNS_THAT_OUTWEIGH_AN_OLD_FLAKE = 10

LINES_NAMED = 12
ORACLE_ANSWERS_WORST_FIRST: tuple[tuple[Any, ...], ...] = (
    ("rejected", "vacuous", "unjudged", "accepted"),
    ("model", "person", None),
    ("unreached", "unmeasured", "reached"),
    ("vacuous", "unshown", "not-bonded", "held"),
)


class Finding(NamedTuple):
    kind: str
    severity: str
    gate: str
    path: Optional[str]
    line: Optional[int]
    message: str
    detail: Optional[str]


class GateSummary(NamedTuple):
    name: str
    status: str
    """pass, fail, review, not-applicable or could-not-run."""
    bond: str


class OracleSummary(NamedTuple):
    task: str = "unjudged"
    author: Optional[str] = None
    """person or model. None without an oracle."""
    reach: str = "unmeasured"
    bond: str = "not-bonded"


class Assessment(NamedTuple):
    verdict: str
    answers: dict[str, str]
    """The nine answers, less integrity and signer, which only a check of the sealed bundle can give."""
    regression: str
    findings: list[Finding]
    gates: list[GateSummary]
    causes: list[str]
    """What kept the run from a judgement, each with its next step."""
    candidate: Optional[Event]
    oracle: OracleSummary
    requirements: dict[str, str]
    """For each of a goal's: accepted, rejected, vacuous, unjudged or not-reached."""


def _finding(kind: str, gate: str, message: str, place: Optional[Event] = None) -> Finding:
    place = place or {}
    return Finding(kind, SEVERITY[kind], gate, place.get("path"), place.get("line"), message, place.get("detail"))


def _of_type(events: Iterable[Event], event_type: str) -> list[Event]:
    return [event for event in events if event["type"] == event_type]


def bond_outcome(bond: Optional[Event]) -> str:
    if bond is None:
        return "not-bonded"
    if bond["refused"]:
        return "held"
    return "vacuous" if bond["seen"] else "unshown"


def classify_test(base: Sequence[str], head: Sequence[str]) -> Optional[str]:
    """The kind of finding that one test's outcomes, run by run, amount to. No base outcomes means a new test."""
    if "failed" not in head:
        return None
    base_failures, head_failures = base.count("failed"), head.count("failed")
    if base and base_failures == len(base):
        return "already-failing"
    if head_failures == len(head):
        seldom_failed = len(head) >= RUNS_THAT_OUTWEIGH_AN_OLD_FLAKE and base_failures * 4 <= len(base)
        return "new-failure" if not base_failures or seldom_failed else "already-flaky"
    if not base or (not base_failures and head_failures >= FAILURES_THAT_SHOW_A_NEW_FLAKE):
        return "made-flaky"
    return "already-flaky"


def _test_message(kind: str, test: Event) -> str:
    def tally(side: str) -> str:
        return f"{test[side].count('failed')} of {len(test[side])} runs"

    before = f"{tally('base')} on the base" if test["base"] else "is new"
    return {
        "new-failure": f"{test['id']} fails with the patch ({tally('head')}; {before}). Fix the code that it tests.",
        "already-failing": f"{test['id']} fails with and without the patch, so it checks nothing here. Repair it.",
        "made-flaky": f"{test['id']} fails {tally('head')} with the patch ({before}). Remove the cause of chance.",
        "already-flaky": f"{test['id']} is flaky (fails {tally('head')}; {before}). Make it deterministic.",
    }[kind]


def oracle_task(runs: Event) -> tuple[str, Optional[str]]:
    """The `task` answer that an oracle's outcomes, run by run, amount to, and the reason unless it is `accepted`."""
    base, head, edited = set(runs["base"]), set(runs["head"]), runs.get("edited")
    if len(base) != 1 or len(head) != 1:
        return "vacuous", "The oracle both passes and fails on the same files. Remove the cause of chance."
    if runs["refactor"] and base != {"passed"}:
        return "vacuous", "The oracle fails on the base, so it cannot judge a refactor. Mend it, or drop --refactor."
    if edited and head != {"passed"} and set(edited["head"]) == {"passed"}:
        return (
            "unjudged",
            f"The oracle passes only with this change's {edited['path']}, which judges. Review that file.",
        )
    if head != {"passed"}:
        return "rejected", "The oracle fails with the patch, every time. Make the change do what the task asks."
    if base != {"failed"} and not runs["refactor"]:
        advice = "Make it fail without the change, or pass --refactor. Tests that the change edits run as on the base."
        return "vacuous", f"The oracle passes on the base too, so it shows nothing about this change. {advice}"
    return "accepted", None


def _is_let_through(mutation: Event) -> bool:
    """With no witness, a mutant may be the same program, which no oracle could refuse."""
    return mutation["outcome"] == "survived" and bool(mutation["witness"])


def _oracle_summary(runs: Event) -> OracleSummary:
    reach, outcomes = runs.get("reach"), {mutation["outcome"] for mutation in runs.get("mutations", ())}
    if reach and reach["unreached"]:
        reached = "unreached"
    else:
        reached = "reached" if reach and reach["reached"] and not reach["unread"] else "unmeasured"
    if any(map(_is_let_through, runs.get("mutations", ()))):
        bond = "vacuous"
    else:
        bond = "held" if outcomes & {"killed", "timedOut"} else "unshown" if outcomes else "not-bonded"
    return OracleSummary(oracle_task(runs)[0], runs["author"], reached, bond)


def _oracle_findings(name: str, runs: Event) -> Iterator[Finding]:
    task, reason = oracle_task(runs)
    if reason:
        kind = {"rejected": "oracle-rejects", "vacuous": "vacuous-oracle", "unjudged": "oracle-edited"}[task]
        if "requirement" in runs:
            reason = reason.replace("The oracle", f"The check of '{runs['requirement']}'")
        yield _finding(kind, name, reason, runs["edited"] if task == "unjudged" else runs)
    for path, lines in (runs.get("reach") or {}).get("unreached", {}).items():
        listed = f"line{'s' * (len(lines) > 1)} {', '.join(map(str, lines[:LINES_NAMED]))}"
        more = f" and {len(lines) - LINES_NAMED} more" * (len(lines) > LINES_NAMED)
        message = f"The oracle never ran added {listed}{more}. Extend the oracle, or review that code."
        yield _finding("refused-on-reach", name, message, {"path": path, "line": lines[0]})
    let_through = filter(_is_let_through, runs.get("mutations", ()))
    for mutation in {(each["path"], each["line"]): each for each in let_through}.values():
        message = f"The oracle still passes if we {mutation['operator']} here. Tighten the oracle, or review this line."
        detail = f"{mutation['diff']}\nWith it, {mutation['witness']}."
        yield _finding("refused-on-bond", name, message, {**mutation, "detail": detail})
    if _oracle_summary(runs).bond == "unshown":
        message = "The oracle refused no mutant of the added lines, and none is known to matter. Check that it can."
        yield _finding("unshown-gate", name, message, runs["mutations"][0])


def _oracles(gates: Sequence[Event]) -> OracleSummary:
    """Of several oracles, each answer is the least favourable one."""
    summaries = [_oracle_summary(gate["oracle"]) if "oracle" in gate else OracleSummary() for gate in gates]
    columns = zip(ORACLE_ANSWERS_WORST_FIRST, zip(*summaries))
    return OracleSummary(*(min(column, key=order.index) for order, column in columns))


def _gate_bond(gate: Event) -> str:
    return _oracle_summary(gate["oracle"]).bond if "oracle" in gate else bond_outcome(gate.get("bond"))


def _gate_findings(gate: Event) -> Iterator[Finding]:
    name = gate["gate"]
    if "oracle" in gate:
        yield from _oracle_findings(name, gate["oracle"])
    for observation in gate["observations"]:
        yield _finding(observation["kind"], name, observation["message"], observation)
    for test in gate.get("tests", ()):
        kind = classify_test(test["base"], test["head"])
        if kind:
            yield _finding(kind, name, _test_message(kind, test), test)
    bond = bond_outcome(gate.get("bond"))
    if bond == "vacuous":
        message = f"The {name} gate passed {gate['bond']['planted']}, so its pass means nothing. Find what silences it."
        yield _finding("vacuous-gate", name, message, gate["bond"])
    elif bond == "unshown":
        message = f"The {name} gate never saw {gate['bond']['planted']}. Check by hand that it can fail."
        yield _finding("unshown-gate", name, message, gate["bond"])


class _Attempt(NamedTuple):
    candidate: Event
    gates: list[Event]
    findings: list[Finding]

    def strength(self, key: str) -> int:
        return sum(gate.get("strength", {}).get(key, 0) for gate in self.gates)

    def marks(self, key: str) -> set[str]:
        return {mark for gate in self.gates for mark in gate.get(key, ())}


def _ratchet(attempt: _Attempt, baselines: Sequence[_Attempt]) -> Iterator[Finding]:
    """What a worker's attempt gave up, against the base and against its earlier attempts."""
    lost = [finding for finding in attempt.findings if finding.kind in LOSSES]
    best = max((earlier.strength("assertions") for earlier in baselines), default=0)
    pinned = {mark for earlier in baselines for mark in earlier.marks("pinned")}
    reasons = []
    if lost:
        reasons.append("tests or assertions that the base had")
    if best > 0 and attempt.strength("assertions") < best:
        reasons.append(f"{best - attempt.strength('assertions')} assertion(s) that an earlier attempt had")
    if pinned & attempt.marks("unpinned"):
        reasons.append("tests for lines that an earlier attempt had pinned")
    if not reasons:
        return
    given_up = f"This attempt gives up {' and '.join(reasons)}."
    place = {"path": lost[0].path, "line": lost[0].line} if lost else None
    removes = attempt.candidate.get("removes")
    if not removes:
        yield _finding("ratchet", "ratchet", f"{given_up} Restore them, or declare the removal with its reason.", place)
    else:
        yield _finding("test-removed", "ratchet", f"{given_up} Check the worker's reason: {removes}", place)


def _attempts(events: Sequence[Event]) -> dict[int, _Attempt]:
    attempts: dict[int, _Attempt] = {}
    measured: dict[int, list[Event]] = {}
    for gate in _of_type(events, "gate.measured"):
        measured.setdefault(gate["candidate"], []).append(gate)
    baselines: dict[Optional[str], list[_Attempt]] = {}
    for event in events:
        if event["type"] == "candidate.restored":
            earlier = baselines.get(attempts[event["candidate"]].candidate.get("task"), [])
            earlier[:] = [each for each in earlier if each.candidate["candidate"] <= event["candidate"]]
        if event["type"] != "candidate.proposed":
            continue
        gates, earlier = measured.get(event["candidate"], []), baselines.setdefault(event.get("task"), [])
        attempt = _Attempt(event, gates, [finding for gate in gates for finding in _gate_findings(gate)])
        if event["author"] == "worker":
            if event["status"] == "done" and (not event["paths"] or event.get("unchanged")):
                message = "The worker said done and changed nothing. Make the change, or finish as blocked."
                attempt.findings.append(_finding("no-change", "ratchet", message))
            elif any("strength" in gate for gate in gates):
                attempt.findings.extend(list(_ratchet(attempt, earlier)))
        if not any(finding.kind in NEVER_A_BASELINE for finding in attempt.findings):
            earlier.append(attempt)
        attempts[event["candidate"]] = attempt
    return attempts


def standing_candidate(events: Sequence[Event]) -> Optional[Event]:
    """The last one proposed, unless the run went back to an earlier one."""
    proposed: dict[int, Event] = {}
    standing = None
    for event in events:
        if event["type"] == "candidate.proposed":
            standing = proposed[event["candidate"]] = event
        elif event["type"] == "candidate.restored":
            standing = proposed[event["candidate"]]
    return standing


def last_sitting(events: Sequence[Event]) -> Sequence[Event]:
    """Since the run was last resumed."""
    return events[max((index for index, each in enumerate(events) if each["type"] == "run.resumed"), default=0) :]


def _plan(events: Sequence[Event]) -> Event:
    return next(reversed(_of_type(events, "plan.fixed")), {"tasks": [], "requirements": []})


def _left_to_do(events: Sequence[Event]) -> dict[str, Optional[Event]]:
    """The plan's tasks that have not landed, each with how it ended if it did."""
    landed = {each["task"] for each in events if each["type"] in ("task.landed", "step.finished")}
    ended = {each["task"]: each for each in _of_type(events, "task.ended")}
    return {task["id"]: ended.get(task["id"]) for task in _plan(events)["tasks"] if task["id"] not in landed}


def _unfinished_tasks(events: Sequence[Event]) -> list[str]:
    left = _left_to_do(events)
    steps = {task["id"] for task in _plan(events)["tasks"] if "kind" in task.get("manner", ())}
    wording = {False: "Task '{}' did not land. {}", True: "Step '{}' did not finish. {}"}
    causes = [wording[id in steps].format(id, end["message"]) for id, end in left.items() if end]
    unreached = [id for id, end in left.items() if not end]
    more = f" and {len(unreached) - LINES_NAMED} more" * (len(unreached) > LINES_NAMED)
    return causes + [f"These tasks were not done: {', '.join(unreached[:LINES_NAMED])}{more}."] * bool(unreached)


def _is_check(gate: Event) -> bool:
    return "requirement" in gate.get("oracle", ())


def _whole_goal(events: Sequence[Event], whole: _Attempt, attempts: Mapping[int, _Attempt]) -> _Attempt:
    """The judgement of a goal's whole change, with what its tasks' own judgements add to it."""
    left = _left_to_do(events)
    unreached = {each["id"] for each in _plan(events)["requirements"] if not left.keys().isdisjoint(each["tasks"])}

    def excused(gate: Event) -> Event:
        runs = gate.get("oracle", {})
        # The user's oracle rests on every task.
        is_unreached = runs["requirement"] in unreached if _is_check(gate) else bool(runs and left)
        if not is_unreached or oracle_task(runs)[0] != "rejected":
            return gate
        subject = f"Requirement '{runs['requirement']}'" if _is_check(gate) else "What the oracle asks"
        reason = f"{subject} was not reached, since a task that it rests on did not land."
        return {**{key: gate[key] for key in gate if key != "oracle"}, "status": "not-reached", "reason": reason}

    gates = [excused(gate) for gate in whole.gates]
    findings = [finding for gate in gates for finding in _gate_findings(gate)]
    manners = {task["id"]: task.get("manner", {}) for task in _plan(events)["tasks"]}
    # A workflow of commands and readers need not change anything.
    if not left and not whole.candidate["paths"] and any("kind" not in manner for manner in manners.values()):
        findings.append(_finding("no-change", "ratchet", "The tasks together change nothing. Check the plan."))
    seen = {(finding.kind, finding.path, finding.message) for finding in findings}
    refused = [end for end in left.values() if end and end["candidate"]]
    for end in [*_of_type(events, "task.landed"), *refused]:
        attempt, has_landed = attempts[end["candidate"]], end["type"] == "task.landed"
        # Gaps are measured anew on the whole, and so are lines that only a later task's tests run.
        is_reached_now = not attempt.marks("unpinned").isdisjoint(whole.marks("pinned"))
        # A test that was meant to fail runs again on the whole, and the tasks after it answer for any edit to it.
        was_to_fail = has_landed and manners.get(end["task"], {}).get("expects_failure")
        for each in attempt.findings:
            is_settled = each.severity == "gap" or (each.kind == "unreached-patch" and is_reached_now)
            is_settled = is_settled or (bool(was_to_fail) and each.kind == "new-failure")
            if not is_settled and (each.kind, each.path, each.message) not in seen:
                where = f"In task '{end['task']}'" + ", which did not land" * (not has_landed)
                findings.append(each._replace(message=f"{where}: {each.message}", gate=f"task:{end['task']}"))
    return _Attempt(whole.candidate, gates, findings)


def _review_findings(events: Sequence[Event], standing: Event, has_passed: bool) -> Iterator[Finding]:
    """The last review of each part stands. A review can only ever add a finding."""
    last = {each["task"]: each for each in _of_type(events, "review.ended")}
    whole = standing.get("task")
    parts = {whole, *(each["task"] for each in _of_type(events, "task.landed"))}
    for task, event in last.items():
        for review in event["reviews"] if task in parts else ():
            who = f"The {review['role']} ({review['by']})" + f" of task '{task}'" * (task != whole)
            place = {"path": review.get("path"), "detail": review.get("words")}
            if review["status"] == "blocked":
                yield _finding("objection", "review", f"{who} objects. Read why, and mend or approve.", place)
            elif review["status"] != "done":
                yield _finding("unreviewed", "review", f"{who} gave no answer. Review the change yourself.", place)
    for task in (each["id"] for each in _plan(events)["tasks"] if each.get("manner", {}).get("reviewers")):
        if task in parts and task not in last and task != whole:
            yield _finding("unreviewed", "review", f"Task '{task}' landed without its review. Review it yourself.")
    is_reviewed = whole in last and last[whole]["tree"] == standing["tree"]
    if has_passed and standing["paths"] and _of_type(events, "review.required") and not is_reviewed:
        yield _finding("unreviewed", "review", "The change as it stands was never reviewed. Review it yourself.")


def _gate_status(gate: Event, findings: Sequence[Finding]) -> str:
    severities = {finding.severity for finding in findings if finding.gate == gate["gate"]}
    if "refuse" in severities:
        return "fail"
    if "review" in severities:
        return "review"
    return "pass" if gate["status"] == "measured" else str(gate["status"])


def _answer(statuses: set[str]) -> str:
    if "fail" in statuses:
        return "fail"
    return "pass" if statuses - {"not-applicable"} == {"pass"} else "unmeasured"


def _execution_trust(events: Sequence[Event]) -> str:
    tests = _of_type(events, "sandbox.tested")
    held = all(test["probes"] and all(test["probes"].values()) and not test["network"] for test in tests)
    return "isolated" if tests and held else "restricted"


def _causes(events: Sequence[Event], attempt: Optional[_Attempt]) -> list[str]:
    causes = [stop["message"] for stop in _of_type(last_sitting(events), "run.stopped")]
    if attempt is None:
        return causes or ["No change was proposed, so nothing was judged."]
    if attempt.candidate["author"] == "goal":
        causes += _unfinished_tasks(events)
    elif len(_plan(events)["tasks"]) > 1 or _plan(events)["requirements"]:
        causes.append("The goal was not judged as a whole. Resume the run.")
    causes += [gate["reason"] for gate in attempt.gates if gate["status"] not in ("measured", "not-applicable")]
    if not causes and attempt.candidate["author"] == "worker" and attempt.candidate["status"] != "done":
        causes.append("The worker did not finish. Run the task again.")
    finished = any(end["candidate"] == attempt.candidate["candidate"] for end in _of_type(events, "candidate.judged"))
    asked = {gate["gate"] for gate in attempt.gates if gate["answer"] == "task"}
    finished = finished and all(oracle["gate"] in asked for oracle in _of_type(events, "oracle.fixed"))
    if not causes and not (finished and any(gate["answer"] == "behavioral" for gate in attempt.gates)):
        causes.append("The gates did not finish. Judge the change again.")
    return causes


def assess(events: Sequence[Event]) -> Assessment:
    """The verdict on the candidate that stands at the journal's end."""
    standing = standing_candidate(events)
    attempts = _attempts(events)
    attempt = attempts[standing["candidate"]] if standing else None
    if attempt and attempt.candidate["author"] == "goal":
        attempt = _whole_goal(events, attempt, attempts)
    findings, gates = (attempt.findings, attempt.gates) if attempt else ([], [])
    summaries = [GateSummary(g["gate"], _gate_status(g, findings), _gate_bond(g)) for g in gates]
    statuses: dict[str, set[str]] = {"policy": set(), "mechanical": set(), "behavioral": set()}
    for gate, summary in zip(gates, summaries):
        if gate["answer"] != "task":
            statuses[gate["answer"]].add(summary.status)
    oracle = _oracles([gate for gate in gates if gate["answer"] == "task"])
    statuses["policy"].update("fail" for f in findings if f.gate == "ratchet" and f.severity == "refuse")

    if any(start["policy"]["strict"] for start in _of_type(events, "run.started")):
        findings = [f._replace(severity="review") if f.severity == "gap" else f for f in findings]
    causes = _causes(events, attempt)
    has_passed = not causes and all(finding.severity != "refuse" for finding in findings)
    findings = [*findings, *_review_findings(events, standing, has_passed)] if standing else findings
    severities = {finding.severity for finding in findings}
    if "refuse" in severities:
        verdict = "refused"
    elif causes:
        verdict = "inconclusive"
    else:
        verdict = "needs-review" if "review" in severities else "accepted"

    answers = {
        "executionTrust": _execution_trust(events),
        **{name: _answer(seen) for name, seen in statuses.items()},
        "semantic": "unmeasured",
        "task": oracle.task,
        "humanApproval": "required" if verdict == "needs-review" else "not-required",
    }
    if any(finding.kind == "new-failure" for finding in findings):
        regression = "fail"
    else:
        regression = "pass" if answers["behavioral"] == "pass" else "unmeasured"
    ordered = sorted(findings, key=lambda finding: SEVERITY_ORDER.index(finding.severity))
    checked = {g["oracle"]["requirement"]: oracle_task(g["oracle"])[0] for g in gates if _is_check(g)}
    requirements = {each["id"]: checked.get(each["id"], "not-reached") for each in _plan(events)["requirements"]}
    return Assessment(verdict, answers, regression, ordered, summaries, causes, standing, oracle, requirements)


# --- The format. Swarm writes bundles with these same functions. ---

FORMAT = 1
OPENED, CLOSED = "journal.opened", "journal.closed"

JOURNAL, PATCH, REVIEW, SIGNER, VERIFIER = "journal.jsonl", "patch.diff", "review.html", "signer.pub", "verify.py"
STATEMENT, SSHSIG, DSSE = "statement.json", "statement.json.sig", "statement.dsse.json"
BLOBS = "blobs"

STATEMENT_TYPE = "https://in-toto.io/Statement/v1"
PREDICATE_TYPE = "urn:swarm:evidence:v1"
PAYLOAD_TYPE = b"application/vnd.in-toto+json"
NAMESPACE, APPROVAL_NAMESPACE = b"swarm-evidence", b"swarm-approval"
KEY_TYPE = b"ssh-ed25519"
KEY_BLOB_BYTES = 51

MIB = 1 << 20
MAX_BUNDLE_BYTES = 2048 * MIB
MAX_FILE_BYTES = 256 * MIB
MAX_LINE_BYTES = 64 * MIB
MAX_BLOBS = 50_000
MAX_EVENTS = 2_000_000
MAX_NESTING = 32
REQUIRED_FILE_LIMITS = {
    **dict.fromkeys((JOURNAL, PATCH, REVIEW), MAX_FILE_BYTES),
    **dict.fromkeys((STATEMENT, DSSE, VERIFIER), 16 * MIB),
    **dict.fromkeys((SSHSIG, SIGNER), 1024),
}


class Invalid(Exception):
    """The evidence does not hold."""


class BadUsage(Exception):
    """The request is at fault, which says nothing about the evidence."""


def _require(condition: object, problem: str) -> None:
    if not condition:
        raise Invalid(problem)


def sha256(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()


def _base64(data: bytes) -> bytes:
    return binascii.b2a_base64(data, newline=False)


def _from_base64(text: bytes) -> bytes:
    """Lenient: a caller that needs the one valid encoding encodes the result again and compares."""
    try:
        return binascii.a2b_base64(text)
    except binascii.Error:
        return b""


def _unique_keys(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    mapping = dict(pairs)
    _require(len(mapping) == len(pairs), "a key occurs twice.")
    return mapping


def _finite(text: str) -> float:
    _require(abs(float(text)) < float("inf"), "a number is not finite.")
    return float(text)


_DECODER = json.JSONDecoder(object_pairs_hook=_unique_keys, parse_float=_finite, parse_constant=_finite)


def _nests_too_deeply(value: Any) -> bool:
    level = [value]
    for _ in range(MAX_NESTING):
        children = (child for parent in level for child in (parent.values() if isinstance(parent, dict) else parent))
        level = [child for child in children if isinstance(child, (dict, list))]
    return bool(level)


def _json_object(data: bytes) -> dict[str, Any]:
    too_deep = f"it nests deeper than {MAX_NESTING} levels."
    try:
        value = _DECODER.decode(data.decode("ascii"))
    except ValueError:
        raise Invalid("it is not ASCII JSON.") from None
    except RecursionError:
        raise Invalid(too_deep) from None
    if not isinstance(value, dict):
        raise Invalid("it is not a JSON object.")
    _require(data.count(b"[") + data.count(b"{") <= MAX_NESTING or not _nests_too_deeply(value), too_deep)
    return value


def _canonical(value: object) -> str:
    return json.dumps(value, sort_keys=True, separators=(",", ":"))


def encode_line(seq: int, prev: Optional[str], event_type: str, when: str, fields: Event) -> bytes:
    """A journal line, without its line break."""
    event = {"seq": seq, "prev": prev, "type": event_type, "time": when, **fields}
    return json.dumps(event, separators=(",", ":"), allow_nan=False).encode("ascii")


def decode_line(line: bytes) -> Event:
    _require(len(line) <= MAX_LINE_BYTES, "it is longer than the limit of 64 MiB.")
    event = _json_object(line)
    _require(type(event.get("seq")) is int and "prev" in event, "it has no seq or no prev.")
    _require(isinstance(event.get("type"), str) and isinstance(event.get("time"), str), "it has no type or no time.")
    return event


def read_journal(data: bytes, first: int = 0, head: Optional[str] = None) -> tuple[list[Event], Optional[str]]:
    """The events of an unbroken chain, closed or not, and the digest of its last line.

    To read on from the middle, give the number of lines before `data` and the digest of the last of them.
    """
    _require(data.endswith(b"\n"), f"{JOURNAL} does not end with a whole line.")
    _require(data.count(b"\n") <= MAX_EVENTS, f"{JOURNAL} has more than the limit of {MAX_EVENTS:,} events.")
    events: list[Event] = []
    for seq, ended_line in enumerate(io.BytesIO(data), first):
        line = ended_line[:-1]
        try:
            event = decode_line(line)
            _require(event["seq"] == seq and event["prev"] == head, "it does not follow the line before.")
        except Invalid as error:
            raise Invalid(f"{JOURNAL}, line {seq + 1}: {error}") from None
        events.append(event)
        head = sha256(line)
    return events, head


def predicate_of(events: Sequence[Event], head: Optional[str], *, redacted: bool) -> dict[str, Any]:
    """What the statement says about a closed journal."""
    starts, candidate = _of_type(events, "run.started"), standing_candidate(events)
    oracles = [fixed["oracle"] for fixed in _of_type(events, "oracle.fixed")]
    _require(len(starts) == 1, "The journal does not start exactly one run.")
    base = starts[0]["base"]
    tree, patch = (candidate["tree"], candidate["patch"]) if candidate else (None, sha256(b""))
    for git_id in (base, tree) if candidate else (base,):
        is_full = isinstance(git_id, str) and re.fullmatch("[0-9a-f]{40}|[0-9a-f]{64}", git_id)
        _require(is_full, "The base or the tree is not a full git id.")
    return {
        "run": starts[0]["run"],
        "base": base,
        "tree": tree,
        "patch": {"sha256": patch, "redacted": redacted},
        "policy": sha256(_canonical(starts[0]["policy"]).encode()),
        "oracle": sha256(_canonical(oracles).encode()) if oracles else None,
        "verdict": events[-1]["verdict"],
        "journal": {"count": len(events), "head": head},
    }


def statement_of(digests: Mapping[str, str], predicate: Mapping[str, Any]) -> dict[str, Any]:
    subjects = [{"name": name, "digest": {"sha256": digests[name]}} for name in sorted(digests)]
    return {"_type": STATEMENT_TYPE, "subject": subjects, "predicateType": PREDICATE_TYPE, "predicate": predicate}


def ssh_strings(*parts: bytes) -> bytes:
    return b"".join(len(part).to_bytes(4, "big") + part for part in parts)


def armoured(label: str, data: bytes) -> bytes:
    text = _base64(data).decode()
    lines = [text[start : start + 70] for start in range(0, len(text), 70)]
    return "\n".join([f"-----BEGIN {label}-----", *lines, f"-----END {label}-----\n"]).encode()


def key_in_blob(blob: bytes) -> Optional[bytes]:
    """The 32 bytes of an OpenSSH public key, if it is an Ed25519 one."""
    return blob[-32:] if len(blob) == KEY_BLOB_BYTES and blob == ssh_strings(KEY_TYPE, blob[-32:]) else None


def public_key_line(key: bytes) -> str:
    return (KEY_TYPE + b" " + _base64(ssh_strings(KEY_TYPE, key))).decode()


def _blob_fingerprint(blob: bytes) -> str:
    return "SHA256:" + _base64(hashlib.sha256(blob).digest()).decode().rstrip("=")


def fingerprint(key: bytes) -> str:
    return _blob_fingerprint(ssh_strings(KEY_TYPE, key))


def sshsig_message(statement: bytes, namespace: bytes = NAMESPACE) -> bytes:
    return b"SSHSIG" + ssh_strings(namespace, b"", b"sha512", hashlib.sha512(statement).digest())


def sshsig_file(key: bytes, signature: bytes, namespace: bytes = NAMESPACE) -> bytes:
    fields = ssh_strings(ssh_strings(KEY_TYPE, key), namespace, b"", b"sha512", ssh_strings(KEY_TYPE, signature))
    return armoured("SSH SIGNATURE", b"SSHSIG\0\0\0\1" + fields)


def dsse_message(statement: bytes) -> bytes:
    return b"DSSEv1 %d %b %d %b" % (len(PAYLOAD_TYPE), PAYLOAD_TYPE, len(statement), statement)


def dsse_file(statement: bytes, signature: bytes) -> bytes:
    envelope = b'{"payloadType":"%b","payload":"%b","signatures":[{"keyid":"","sig":"%b"}]}\n'
    return envelope % (PAYLOAD_TYPE, _base64(statement), _base64(signature))


# --- Ed25519 verification (RFC 8032, section 5.1), on points in extended coordinates. All inputs are public. ---

FIELD = 2**255 - 19
GROUP_ORDER = 2**252 + 27742317777372353535851937790883648493
_D = -121665 * pow(121666, -1, FIELD) % FIELD
_SQRT_MINUS_ONE = 0x2B8324804FC1DF0B2B4D00993DFBD7A72F431806AD2FE478C4EE1B274A0EA0B0
_BASE_X = 0x216936D3CD6E53FEC0A4E231FDD6DC5C692CC7609525A7B2C9562D608F25D51A
_BASE_Y = 4 * pow(5, -1, FIELD) % FIELD

_Point = tuple[int, int, int, int]
_BASE = (_BASE_X, _BASE_Y, 1, _BASE_X * _BASE_Y % FIELD)
_IDENTITY = (0, 1, 1, 0)


def _add(p: _Point, q: _Point) -> _Point:
    a, b = (p[1] - p[0]) * (q[1] - q[0]) % FIELD, (p[1] + p[0]) * (q[1] + q[0]) % FIELD
    c, d = 2 * _D * p[3] * q[3] % FIELD, 2 * p[2] * q[2] % FIELD
    e, f, g, h = b - a, d - c, d + c, b + a
    return e * f % FIELD, g * h % FIELD, f * g % FIELD, e * h % FIELD


def _double(p: _Point) -> _Point:
    a, b = p[0] * p[0], p[1] * p[1]
    e, g, h = -2 * p[0] * p[1] % FIELD, (a - b) % FIELD, (a + b) % FIELD
    f = (2 * p[2] * p[2] + g) % FIELD
    return e * f % FIELD, g * h % FIELD, f * g % FIELD, e * h % FIELD


def _same_point(p: _Point, q: _Point) -> bool:
    return (p[0] * q[2] - q[0] * p[2]) % FIELD == 0 and (p[1] * q[2] - q[1] * p[2]) % FIELD == 0


def _decode_point(encoded: bytes) -> Optional[_Point]:
    """None for a non-canonical encoding, a point off the curve, or one of small order."""
    sign, y = divmod(int.from_bytes(encoded, "little"), 2**255)
    if y >= FIELD:
        return None
    square = (y * y - 1) * pow(_D * y * y + 1, -1, FIELD) % FIELD
    x = pow(square, (FIELD + 3) // 8, FIELD)
    if x * x % FIELD != square:
        x = x * _SQRT_MINUS_ONE % FIELD
    if x * x % FIELD != square:
        return None
    if x & 1 != sign:
        x = FIELD - x
    point = (x, y, 1, x * y % FIELD)
    return None if _same_point(_double(_double(_double(point))), _IDENTITY) else point


def ed25519_verify(key: bytes, message: bytes, signature: bytes) -> bool:
    if len(key) != 32 or len(signature) != 64:
        return False
    a, r, s = _decode_point(key), _decode_point(signature[:32]), int.from_bytes(signature[32:], "little")
    if a is None or r is None or s >= GROUP_ORDER:
        return False
    k = int.from_bytes(hashlib.sha512(signature[:32] + key + message).digest(), "little") % GROUP_ORDER
    # [s]B - [k]A in one pass over both scalars, which shares the doublings.
    minus_a = (-a[0], a[1], a[2], -a[3])
    addends = (_IDENTITY, _BASE, minus_a, _add(_BASE, minus_a))
    total = _IDENTITY
    for bit in reversed(range(GROUP_ORDER.bit_length())):
        total = _double(total)
        choice = (s >> bit & 1) | (k >> bit & 1) << 1
        if choice:
            total = _add(total, addends[choice])
    return _same_point(total, r)


# --- Who may sign. ---

_FINGERPRINT = r"SHA256:[A-Za-z0-9+/]{43}"
_SSH_KEY = r"(?:^|\s)(?:ssh|ecdsa|sk)-[\w@.-]+\s+(AAAA[A-Za-z0-9+/=]+)"


def _covers(pattern_list: str, namespace: bytes) -> bool:
    from fnmatch import fnmatchcase

    matching = [each for each in pattern_list.split(",") if fnmatchcase(namespace.decode(), each.lstrip("!"))]
    return bool(matching) and not any(each.startswith("!") for each in matching)


def _has_passed(timestamp: str) -> bool:
    if not re.fullmatch(r"\d{8}(\d{4}(\d\d)?)?Z?", timestamp):
        raise BadUsage(f"{timestamp} in the allowed_signers file is not YYYYMMDD[HHMM[SS]][Z].")
    now = time.gmtime() if timestamp.endswith("Z") else time.localtime()
    return time.strftime("%Y%m%d%H%M%S", now) >= timestamp.rstrip("Z").ljust(14, "0")


def _options_allow(before_key: str, namespace: bytes) -> bool:
    """Whether an allowed_signers line lets its key sign this now. As in ssh-keygen, an unknown option does not."""
    options = re.sub(r'^\s*(?:"[^"]*"|\S+)', "", before_key)
    for name, value in re.findall(r'([^\s,="]+)(?:="([^"]*)")?', options):
        option = name.lower()
        if not (
            (option == "namespaces" and _covers(value, namespace))
            or (option == "valid-after" and _has_passed(value))
            or (option == "valid-before" and not _has_passed(value))
        ):
            return False
    return True


def _signer_text(signer: str, flag: str) -> str:
    if re.fullmatch(_FINGERPRINT, signer.strip()) or re.search(_SSH_KEY, signer):
        return signer
    if "PRIVATE KEY" in signer:
        raise BadUsage(f"{flag} takes a public key, and this is a private one.")
    try:
        with Path(signer).open(encoding="utf-8-sig", errors="replace") as file:
            return file.read(16 * MIB)
    except OSError as error:
        problem = f"is not a SHA256: fingerprint, a public key or a readable file ({error.strerror})"
        raise BadUsage(f"{flag} '{signer}' {problem}.") from None


def pinned_fingerprints(signer: str, namespace: bytes = NAMESPACE) -> set[str]:
    """The keys named by a fingerprint, a public key, or a file of those or of allowed_signers lines."""
    is_approver = namespace == APPROVAL_NAMESPACE
    flag, pinned, names_a_key = "--approver" if is_approver else "--signer", set(), False
    for line in map(str.strip, _signer_text(signer, flag).splitlines()):
        match = None if line.startswith("#") else re.search(_SSH_KEY, line)
        blob = _from_base64(match[1].encode()) if match else b""
        if match and blob and (is_approver or key_in_blob(blob)):
            names_a_key = True
            if _options_allow(line[: match.start()], namespace):
                pinned.add(_blob_fingerprint(blob))
        elif re.fullmatch(_FINGERPRINT, line):
            names_a_key = True
            pinned.add(line)
    if not names_a_key:
        raise BadUsage(f"{flag} '{signer}' holds no OpenSSH{'' if is_approver else ' Ed25519'} public key.")
    return pinned


# --- Approvals: one line of JSON, then an SSHSIG over that line. ---

APPROVAL_SCHEMA, APPROVAL_SUFFIX = "swarm.approval/1", ".approval"
MAX_APPROVAL_BYTES = 65_536
SSH_KEYGEN_SECONDS = 60


class Approval(NamedTuple):
    file: str
    status: str
    """approved or rejected if it counts; else unpinned, untrusted, invalid or not-applicable."""
    message: str
    approver: Optional[str] = None
    note: Optional[str] = None


def approval_beside(bundle: Path) -> Path:
    return Path(f"{os.path.abspath(bundle)}{APPROVAL_SUFFIX}")  # noqa: PTH100  (beside a link, not its target)


def approval_line(statement: str, decision: str, note: str) -> bytes:
    """What an approver signs. `statement` is the digest of the bundle's."""
    fields = {"schema": APPROVAL_SCHEMA, "statement": statement, "decision": decision, "note": note}
    return _canonical(fields).encode() + b"\n"


def _ssh_keygen_accepts(blob: bytes, line: bytes, sshsig: bytes, namespace: bytes) -> bool:
    import subprocess
    import tempfile

    key_type = blob[4 : 4 + int.from_bytes(blob[:4], "big")]
    _require(re.fullmatch(rb"(ssh|ecdsa|sk)-[\w@.-]+", key_type), "its signature is damaged.")
    with tempfile.TemporaryDirectory(prefix="swarm-verify-") as scratch:
        Path(scratch, "allowed").write_bytes(b"approver %b %b\n" % (key_type, _base64(blob)))
        Path(scratch, "signature").write_bytes(sshsig)
        command = ["ssh-keygen", "-Y", "verify", "-I", "approver", "-n", namespace.decode()]
        command += ["-f", f"{scratch}/allowed", "-s", f"{scratch}/signature"]
        try:
            return subprocess.run(command, input=line, capture_output=True, timeout=SSH_KEYGEN_SECONDS).returncode == 0
        except (OSError, subprocess.TimeoutExpired) as error:
            needs = f"An approval by a key of the type {key_type.decode()} needs ssh-keygen (OpenSSH 8.2 or later)"
            raise BadUsage(f"{needs}, which did not run: {error}") from None


def sshsig_signer(line: bytes, sshsig: bytes, namespace: bytes = APPROVAL_NAMESPACE) -> str:
    """The fingerprint of the key that signed `line`."""
    fields = _from_base64(b"".join(sshsig.split(b"\n")[1:-2]))
    _require(sshsig == armoured("SSH SIGNATURE", fields), "it does not end with one SSH signature.")
    blob = fields[14 : 14 + int.from_bytes(fields[10:14], "big")]
    if key := key_in_blob(blob):
        holds = sshsig == sshsig_file(key, fields[-64:], namespace)
        holds = holds and ed25519_verify(key, sshsig_message(line, namespace), fields[-64:])
    else:
        holds = _ssh_keygen_accepts(blob, line, sshsig, namespace)
    _require(holds, "its signature does not hold.")
    return _blob_fingerprint(blob)


def check_approval(file: Path, report: "Report", approvers: Optional[set[str]]) -> Approval:
    """`approvers` holds the pinned fingerprints, or is None if the caller named nobody."""
    if report.verdict != "needs-review":
        return Approval(str(file), "not-applicable", f"it cannot change a result that is {report.verdict}.")
    with file.open("rb") as opened:
        line, sshsig = opened.readline(MAX_APPROVAL_BYTES), opened.read(MAX_APPROVAL_BYTES)
    try:
        approver = sshsig_signer(line, sshsig)
        _require(approver != report.fingerprint, "the key that signed the run cannot also approve it.")
        fields = _json_object(line)
        decision, note = fields.get("decision"), str(fields.get("note"))
        _require(decision in ("approved", "rejected"), "it neither approves nor rejects.")
        _require(line == approval_line(report.digest or "", str(decision), note), "it is about another bundle.")
    except Invalid as error:
        return Approval(str(file), "invalid", str(error))
    if approvers is None:
        message = f"{approver} could be anybody's. Pass --approver with a key that you got elsewhere."
        return Approval(str(file), "unpinned", message, approver)
    if approver not in approvers:
        return Approval(str(file), "untrusted", f"{approver} is not a key that --approver allows.", approver)
    return Approval(str(file), str(decision), f"by {approver}" + f": {note}" * bool(note), approver, note)


# --- Archives. Names are matched and never followed, and sizes are counted as they are written. ---

MAX_ARCHIVE_ENTRIES = MAX_BLOBS + 100
TAR_SLACK_BYTES, TAR_HEADER_BYTES = MIB, 8192
TAR_COMPRESSIONS = {b"\x1f\x8b": "gzip", b"BZh": "bz2", b"\xfd7zXZ": "lzma"}


class _Rationed(io.RawIOBase):
    """tarfile holds a header of any length in memory, and skips padding without end."""

    def __init__(self, source: IO[bytes]) -> None:
        self.source, self.ration = source, TAR_SLACK_BYTES

    def read(self, size: int = -1) -> bytes:
        data = self.source.read(size)
        self.ration -= len(data)
        _require(self.ration >= 0, "The archive has far more headers or padding than its files need.")
        return data


def _archive_entries(archive: Path) -> Iterator[tuple[str, Optional[IO[bytes]]]]:
    """Each entry's name, with its content unless it is a directory."""
    import tarfile
    import zipfile

    not_plain = "is a link or a device, not a plain file."
    with archive.open("rb") as file:
        if file.read(4) == b"PK\3\4":
            with zipfile.ZipFile(file) as zipped:
                for entry in zipped.infolist():
                    kind = stat.S_IFMT(entry.external_attr >> 16)
                    _require(kind in (0, stat.S_IFREG, stat.S_IFDIR), f"{entry.filename} {not_plain}")
                    # zipfile unpacks the other methods in one piece, however large.
                    is_usual = entry.compress_type in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED)
                    _require(is_usual, f"{entry.filename} is neither stored nor deflated. Unpack the archive first.")
                    yield entry.filename, None if entry.is_dir() else zipped.open(entry)
            return
        file.seek(0)
        start = file.read(tarfile.BLOCKSIZE)
        file.seek(0)
        module = next((name for magic, name in TAR_COMPRESSIONS.items() if start.startswith(magic)), None)
        if not module and start[257:262] != b"ustar":
            raise BadUsage(f"{archive} is not a bundle directory, or a zip or tar archive of one.")
        stream: Any = _Rationed(__import__(module).open(file) if module else file)
        with tarfile.open(fileobj=stream, mode="r|", ignore_zeros=True) as tarred:
            for member in tarred:
                _require(member.isreg() or member.isdir(), f"{member.name} {not_plain}")
                stream.ration += TAR_HEADER_BYTES + member.size * (member.isreg() and not member.issparse())
                yield member.name, tarred.extractfile(member)


def _unpack(archive: Path, bundle: Path) -> None:
    folders, total = set(), 0
    (bundle / BLOBS).mkdir()
    for count, (path, content) in enumerate(_archive_entries(archive)):
        _require(count < MAX_ARCHIVE_ENTRIES, f"The archive has more than {MAX_ARCHIVE_ENTRIES:,} entries.")
        if content is None:
            continue
        parts = [part for part in path.split("/") if part != "."]
        depth = 2 if parts[-2:-1] == [BLOBS] and _is_blob("/".join(parts[-2:])) else 1
        name = "/".join(parts[-depth:])
        folders.add(tuple(parts[:-depth]))
        belongs = (name in REQUIRED_FILE_LIMITS or depth == 2) and len(folders) == 1 and not {"", ".."} & set(parts)
        _require(belongs, f"{path} does not belong in a bundle.")
        _require(not (bundle / name).exists(), f"{name} is in the archive twice.")
        with (bundle / name).open("wb") as file:
            while chunk := content.read(MIB):
                total += file.write(chunk)
                _check_size(name, file.tell(), total)


@contextmanager
def as_directory(bundle: Path) -> Iterator[Path]:
    """A bundle's own directory, or a temporary one that holds what is in its archive."""
    if bundle.is_dir():
        yield bundle
        return
    if not bundle.is_file():
        raise BadUsage(f"{bundle} is not a bundle directory, or a zip or tar archive of one.")
    import tempfile

    with tempfile.TemporaryDirectory(prefix="swarm-verify-") as scratch:
        try:
            _unpack(bundle, Path(scratch))
        except (Invalid, BadUsage, MemoryError):
            raise
        except Exception as error:
            # Each format and each compression has errors of its own. Only the system's have a number.
            if getattr(error, "errno", None):
                raise
            raise Invalid(f"The archive is damaged ({error}).") from None
        yield Path(scratch)


# --- Verification. ---

EXIT_BAD_USAGE, EXIT_INVALID, EXIT_UNPINNED = 2, 5, 6
GIT_SECONDS = 300
ANSWERS = ("executionTrust", "policy", "mechanical", "behavioral", "semantic", "task", "humanApproval")


class TreeCheck(NamedTuple):
    status: str
    """confirmed, unconfirmed, not-checked, or differs if the head is another tree. A bad patch is invalid evidence."""
    message: str


NOT_CHECKED = TreeCheck("not-checked", "Pass --workspace to confirm that base plus patch is the signed tree.")


class Report(NamedTuple):
    signer: str
    """trusted, untrusted or unpinned."""
    fingerprint: Optional[str]
    """Of the key whose signatures hold, if they do."""
    problem: Optional[str] = None
    """Why the evidence is invalid. It then has no predicate, assessment or verdict."""
    predicate: Optional[Mapping[str, Any]] = None
    assessment: Optional[Assessment] = None
    workspace: TreeCheck = NOT_CHECKED
    digest: Optional[str] = None
    """Of the statement."""
    events: Sequence[Event] = ()
    approvals: Sequence[Approval] = ()

    def __bool__(self) -> bool:
        """So that `if verify(...)` cannot take a failure for a pass."""
        return self.exit_code == 0

    @property
    def decision(self) -> Optional[str]:
        """One rejection outweighs any number of approvals."""
        statuses = {approval.status for approval in self.approvals}
        return next((each for each in ("rejected", "approved") if each in statuses), None)

    @property
    def integrity(self) -> str:
        return "valid" if self.assessment else "invalid"

    @property
    def verdict(self) -> Optional[str]:
        return self.assessment.verdict if self.assessment else None

    @property
    def answers(self) -> dict[str, str]:
        """All nine."""
        measured = self.assessment.answers if self.assessment else dict.fromkeys(ANSWERS, "unmeasured")
        decided = {"humanApproval": self.decision} if self.decision else {}
        return {"integrity": self.integrity, "signer": self.signer, **measured, **decided}

    @property
    def exit_code(self) -> int:
        statuses = {self.signer, self.workspace.status, *(approval.status for approval in self.approvals)}
        if self.verdict is None or statuses & {"untrusted", "invalid", "differs"}:
            return EXIT_INVALID
        if self.signer == "unpinned":
            return EXIT_UNPINNED
        return EXIT_CODES[{"approved": "accepted", "rejected": "refused", None: self.verdict}[self.decision]]


def _entries(bundle: Path) -> Iterator[tuple[str, os.stat_result]]:
    with os.scandir(bundle) as entries:
        for entry in entries:
            if entry.name == BLOBS and entry.is_dir(follow_symlinks=False):
                with os.scandir(entry.path) as blobs:
                    yield from ((f"{BLOBS}/{blob.name}", blob.stat(follow_symlinks=False)) for blob in blobs)
            else:
                yield entry.name, entry.stat(follow_symlinks=False)


def _is_blob(name: str) -> bool:
    return re.fullmatch(BLOBS + "/[0-9a-f]{64}", name) is not None


def _check_size(name: str, size: int, total: int) -> None:
    limit = REQUIRED_FILE_LIMITS.get(name, MAX_FILE_BYTES)
    _require(size <= limit, f"{name} is larger than the limit of {limit:,} bytes.")
    _require(total <= MAX_BUNDLE_BYTES, f"The bundle is larger than the limit of {MAX_BUNDLE_BYTES:,} bytes.")


def list_files(bundle: Path) -> list[str]:
    """The names in a bundle, once each is known to belong there and to be a plain file within the limits."""
    names, total = [], 0
    for name, status in _entries(bundle):
        _require(stat.S_ISREG(status.st_mode), f"{name} is a link, a directory or a device, not a plain file.")
        _require(name in REQUIRED_FILE_LIMITS or _is_blob(name), f"{name} does not belong in a bundle.")
        names.append(name)
        total += status.st_size
        _check_size(name, status.st_size, total)
        _require(len(names) <= MAX_BLOBS + len(REQUIRED_FILE_LIMITS), f"There are more than {MAX_BLOBS:,} blobs.")
    for name in REQUIRED_FILE_LIMITS:
        _require(name in names, f"{name} is missing.")
    return names


def file_digest(path: Path) -> str:
    digest = hashlib.sha256()
    with path.open("rb", buffering=0) as file:
        while chunk := file.read(MIB // 16):
            digest.update(chunk)
    return digest.hexdigest()


def _signing_key(statement: bytes, sshsig: bytes, dsse: bytes) -> bytes:
    """Each signature file has one valid encoding, so its values are cut out by position and the rest is compared."""
    fields = _from_base64(b"".join(sshsig.split(b"\n")[1:-2]))
    key, signature = fields[33:65], fields[-64:]
    _require(sshsig == sshsig_file(key, signature), f"{SSHSIG} is not in its one valid encoding.")
    _require(ed25519_verify(key, sshsig_message(statement), signature), f"{SSHSIG} does not sign {STATEMENT}.")
    signature = _from_base64(dsse[-93:-5])
    _require(dsse == dsse_file(statement, signature), f"{DSSE} is not the one valid envelope of {STATEMENT}.")
    _require(ed25519_verify(key, dsse_message(statement), signature), f"{DSSE} is not signed by the same key.")
    return key


def _read_statement(data: bytes) -> tuple[dict[str, str], dict[str, Any]]:
    try:
        statement = _json_object(data)
    except Invalid as error:
        raise Invalid(f"{STATEMENT}: {error}") from None
    _require(statement.get("predicateType") == PREDICATE_TYPE, f"{STATEMENT} is not of the type {PREDICATE_TYPE}.")
    digests = {subject["name"]: subject["digest"]["sha256"] for subject in statement["subject"]}
    predicate = statement["predicate"]
    _require(statement == statement_of(digests, predicate), f"{STATEMENT} has unknown, repeated or unsorted parts.")
    return digests, predicate


def _check_files(bundle: Path, names: Sequence[str], digests: Mapping[str, str], read: Mapping[str, bytes]) -> None:
    present = set(names) - {STATEMENT, SSHSIG, DSSE}
    for name in sorted(present | set(digests)):
        _require(name in present, f"{name} is missing.")
        _require(name in digests, f"{name} is not listed in the statement.")
        digest = sha256(read[name]) if name in read else file_digest(bundle / name)
        _require(digest == digests[name], f"{name} was changed after signing.")
        _require(name in REQUIRED_FILE_LIMITS or name == f"{BLOBS}/{digest}", f"{name} is not named by its digest.")


def _check_journal_ends(events: Sequence[Event]) -> None:
    opened = _of_type(events, OPENED) == [events[0]] and _canonical(events[0].get("format")) == str(FORMAT)
    _require(opened, f"The journal does not open with format {FORMAT}.")
    _require(_of_type(events, CLOSED) == [events[-1]], "The journal does not end with its one closing record.")


def _check_claims(
    predicate: Mapping[str, Any], digests: Mapping[str, str], events: Sequence[Event], head: Optional[str]
) -> None:
    expected = predicate_of(events, head, redacted=predicate["patch"]["redacted"] is True)
    for claim in sorted({*expected, *predicate}):
        agrees = (
            claim in expected and claim in predicate and _canonical(predicate[claim]) == _canonical(expected[claim])
        )
        _require(agrees, f"The statement's '{claim}' does not agree with the journal.")
    may_differ = expected["patch"]["redacted"] and expected["tree"] is not None
    _require(may_differ or digests[PATCH] == expected["patch"]["sha256"], f"{PATCH} is not the patch that was judged.")
    for gate in _of_type(events, "gate.measured"):
        for output in gate.get("outputs", ()):
            _require(f"{BLOBS}/{output}" in digests, f"The output {output} of the {gate['gate']} gate is missing.")


def _git(directory: Path, *arguments: str, stdin: bytes = b"", objects: Optional[bytes] = None) -> tuple[bool, bytes]:
    """Success, and the output or the error. `objects` is lent to a scratch repository that reads nobody's config."""
    import subprocess

    environment = {name: value for name, value in os.environ.items() if not name.startswith("GIT_")}
    if objects is not None:
        environment.update(GIT_DIR=str(directory), GIT_CONFIG_NOSYSTEM="1", GIT_ATTR_NOSYSTEM="1")
        environment.update(HOME=str(directory), XDG_CONFIG_HOME=str(directory))
        quoted = "".join(f"\\{byte:03o}" for byte in objects)
        environment["GIT_ALTERNATE_OBJECT_DIRECTORIES"] = f'"{quoted}"'
    command = ["git", "-C", str(directory), *arguments]
    try:
        done = subprocess.run(command, input=stdin, capture_output=True, env=environment, timeout=GIT_SECONDS)
    except (OSError, subprocess.TimeoutExpired) as error:
        raise BadUsage(f"--workspace needs git, which did not run: {error}") from None
    return done.returncode == 0, (done.stderr if done.returncode else done.stdout).rstrip(b"\n")


def _check_tree(workspace: Path, predicate: Mapping[str, Any], patch: bytes) -> TreeCheck:
    """Works in a scratch repository, so that the workspace's hooks, filters and index play no part."""
    import tempfile

    base, tree = predicate["base"], predicate["tree"]
    found, output = _git(workspace, "rev-parse", "--git-path", "objects")
    if not found:
        raise BadUsage(f"--workspace {workspace} cannot be read as a git repository ({os.fsdecode(output)}).")
    objects = os.fsencode(workspace.resolve() / os.fsdecode(output))
    with tempfile.TemporaryDirectory(prefix="swarm-verify-") as scratch:

        def git(*arguments: str, stdin: bytes = b"") -> tuple[bool, bytes]:
            return _git(Path(scratch), *arguments, stdin=stdin, objects=objects)

        git("init", "--bare", "--template=", f"--object-format={'sha1' if len(base) == 40 else 'sha256'}")
        if not git("read-tree", f"{base}^{{commit}}")[0]:
            raise BadUsage(f"--workspace {workspace} does not have the base commit {base}. Fetch it first.")
        if tree is None:
            return TreeCheck("unconfirmed", "The base commit is there. The run made no tree to confirm.")
        if predicate["patch"]["redacted"]:
            held = "and so is" if git("cat-file", "-t", tree) == (True, b"tree") else "but not"
            message = f"The base commit is there, {held} the signed tree. The patch is redacted and cannot be applied."
            return TreeCheck("unconfirmed", message)
        if patch:
            applied, output = git("apply", "--cached", "--whitespace=nowarn", stdin=patch)
            _require(applied, f"{PATCH} does not apply to the base ({os.fsdecode(output)}).")
        _require(git("write-tree", "--missing-ok") == (True, tree.encode()), "Base plus patch is not the signed tree.")
    return TreeCheck("confirmed", "Base plus patch is the signed tree.")


def _check_head(workspace: Path, head: Optional[str], tree: Optional[str], check: TreeCheck) -> TreeCheck:
    """With no `head`, name the branches that are the signed tree."""
    if head is None:
        listed = _git(workspace, "for-each-ref", "--format=%(tree) %(refname:short)", "refs/heads", "refs/remotes")[1]
        branches = [line.split(" ")[1] for line in os.fsdecode(listed).split("\n") if line.startswith(f"{tree} ")]
        return check._replace(
            message=check.message + f" It is the tree of {', '.join(branches[:LINES_NAMED])}." * bool(branches)
        )
    query = ("--no-replace-objects", "rev-parse", "--verify", "--quiet", "--end-of-options")
    found, commit = _git(workspace, *query, f"{head}^{{commit}}")
    if not found:
        raise BadUsage(f"--head '{head}' is not a commit in {workspace}. Check the name, or fetch it first.")
    if _git(workspace, *query, f"{commit.decode()}^{{tree}}")[1].decode() != tree:
        return TreeCheck(
            "differs", f"{head} is not the tree that was judged. Judge it again, on a base that it contains."
        )
    return check._replace(message=f"{check.message} {head} is the tree that was judged.")


def verify(
    bundle: Path,
    signers: Sequence[str] = (),
    workspace: Optional[Path] = None,
    *,
    own: Optional[str] = None,
    head: Optional[str] = None,
    approvals: Sequence[Path] = (),
    approvers: Sequence[str] = (),
) -> Report:
    """Check a bundle or its archive. With no `signers`, the key with the fingerprint `own` is trusted.

    With no `approvals`, `approvers` are held against the one that lies beside the bundle, if one does.
    """
    pinned = {each for signer in signers for each in pinned_fingerprints(signer)} if signers else {own}
    allowed = {each for approver in approvers for each in pinned_fingerprints(approver, APPROVAL_NAMESPACE)}
    report = Report("untrusted" if signers else "unpinned", None)
    workspace = workspace or (None if head is None else Path())
    if approvers and not approvals and approval_beside(bundle).is_file():
        approvals = [approval_beside(bundle)]
    resources = ExitStack()
    try:
        bundle = resources.enter_context(as_directory(bundle))

        # 1. Only the files of a bundle are there, all plain and within the limits.
        names = list_files(bundle)

        # 2. One key made both signatures over the statement's bytes. Nothing is parsed before this.
        statement = (bundle / STATEMENT).read_bytes()
        key = _signing_key(statement, (bundle / SSHSIG).read_bytes(), (bundle / DSSE).read_bytes())

        # 3. The key is trusted only if the caller named it.
        report = Report("trusted" if fingerprint(key) in pinned else report.signer, fingerprint(key))

        # 4. The files are exactly those that the statement lists. Later steps use the very bytes that were hashed.
        digests, predicate = _read_statement(statement)
        read = {name: (bundle / name).read_bytes() for name in (JOURNAL, SIGNER, *([PATCH] if workspace else []))}
        _check_files(bundle, names, digests, read)
        _require(read[SIGNER] == f"{public_key_line(key)}\n".encode(), f"{SIGNER} is not the key that signed.")

        # 5. The journal is one chain from its opening to its closing record.
        events, last = read_journal(read[JOURNAL])
        _check_journal_ends(events)

        # 6. Each claim of the statement agrees with the journal.
        _check_claims(predicate, digests, events, last)

        # 7. The verdict follows from the measurements.
        assessment = assess(events)
        mismatch = f"The signed verdict is {predicate['verdict']}, but the measurements give {assessment.verdict}."
        _require(predicate["verdict"] == assessment.verdict, mismatch)

        checked = report._replace(predicate=predicate, assessment=assessment, digest=sha256(statement), events=events)

        # 8. Base plus patch is the signed tree, and so is the head.
        if workspace:
            tree = _check_head(workspace, head, predicate["tree"], _check_tree(workspace, predicate, read[PATCH]))
            checked = checked._replace(workspace=tree)

        # 9. An approval counts only for this statement, and only from a key that the caller named.
        decisions = [check_approval(file, checked, allowed if approvers else None) for file in approvals]
        return checked._replace(approvals=decisions)
    except Invalid as error:
        return report._replace(problem=str(error))
    except (LookupError, TypeError, ValueError, AttributeError, ArithmeticError) as error:
        # Anybody can sign anything, so a good signature does not promise well-formed fields.
        return report._replace(problem=f"The signed record is malformed ({type(error).__name__}: {error}).")
    except OSError as error:
        raise BadUsage(f"{error.filename or bundle} cannot be used: {error.strerror}.") from None
    except MemoryError:
        raise BadUsage(f"There is not enough memory to check {bundle}.") from None
    finally:
        resources.close()


# --- The command line. ---

FINDINGS_SHOWN = 50
EXIT_CODES_WORST_FIRST = (EXIT_INVALID, 1, EXIT_UNPINNED, 4, 3, 0)


def printable(text: str, keep: str = "") -> str:
    """`text` with control, invisible and undecodable characters escaped, but for those in `keep`."""
    return "".join(each if each.isprintable() or each in keep else ascii(each)[1:-1] for each in text)


def oracle_fields(oracle: OracleSummary) -> dict[str, Optional[str]]:
    return {"oracleAuthor": oracle.author, "oracleReach": oracle.reach, "oracleBond": oracle.bond}


def report_document(report: Report) -> dict[str, Any]:
    assessment = report.assessment
    return {
        "schema": "swarm.verification/1",
        "integrity": report.integrity,
        "signer": report.signer,
        "verdict": report.verdict,
        "exitCode": report.exit_code,
        "problem": report.problem,
        "fingerprint": report.fingerprint,
        "answers": report.answers,
        "regression": assessment.regression if assessment else "unmeasured",
        **oracle_fields(assessment.oracle if assessment else OracleSummary()),
        "findings": [finding._asdict() for finding in assessment.findings] if assessment else [],
        "gates": [gate._asdict() for gate in assessment.gates] if assessment else [],
        "causes": assessment.causes if assessment else [],
        "requirements": assessment.requirements if assessment else {},
        "statement": report.predicate,
        "workspace": report.workspace._asdict(),
        "approvals": [approval._asdict() for approval in report.approvals],
    }


def _report_rows(report: Report) -> Iterator[tuple[str, str]]:
    yield "integrity", f"invalid: {report.problem}" if report.problem else "valid"
    signer = {
        "trusted": f"{report.fingerprint}",
        "untrusted": f"{report.fingerprint} is not a key that --signer allows.",
        "unpinned": f"{report.fingerprint} could be anybody's. Pass --signer with a key that you got elsewhere.",
    }[report.signer]
    yield "signer", f"{report.signer}: {signer if report.fingerprint else 'no signature was confirmed.'}"
    if report.assessment is None or report.predicate is None:
        yield "verdict", "none: invalid evidence supports no verdict."
        return
    findings = report.assessment.findings
    gaps = sum(finding.severity == "gap" for finding in findings)
    counted = f", {gaps} gap{'s' * (gaps > 1)}" if gaps else ""
    yield "verdict", f"{report.verdict}{counted}{'' if report.signer == 'trusted' else ' (only as good as its signer)'}"
    yield from ((name, report.answers[name]) for name in ANSWERS)
    yield from (("approval", f"{each.status}: {each.message}") for each in report.approvals)
    if (oracle := report.assessment.oracle).author:
        yield "oracle", f"written by a {oracle.author}; reach {oracle.reach}, bond {oracle.bond}"
    yield "base", report.predicate["base"]
    yield "tree", report.predicate["tree"] or "none"
    if report.predicate["patch"]["redacted"]:
        yield "patch", "redacted: it held a secret, so patch.diff is not the exact change."
    yield "workspace", f"{report.workspace.status}: {report.workspace.message}"
    yield from (("requirement", f"{id}: {status}") for id, status in report.assessment.requirements.items())
    yield from (("cause", cause) for cause in report.assessment.causes)
    for finding in findings[:FINDINGS_SHOWN]:
        place = ":".join(str(part) for part in (finding.path, finding.line) if part)
        yield finding.severity, f"{finding.kind}{' at ' + place if place else ''}: {finding.message}"
    if len(findings) > FINDINGS_SHOWN:
        yield "", f"and {len(findings) - FINDINGS_SHOWN} more, which --json lists."


def report_lines(report: Report) -> list[str]:
    return [f"{label:<15} {text}" for label, text in _report_rows(report)]


def _listing_line(bundle: Path, report: Report) -> str:
    remarks = [report.problem, *(f"{each.status}: {each.message}" for each in report.approvals)]
    remarks += [report.workspace.message] * (report.workspace.status == "differs")
    columns = f"{report.exit_code:<4}  {report.verdict or 'invalid':<12}  {report.signer:<9}"
    return "  ".join([columns, str(bundle), *filter(None, remarks)])


def _print(lines: Iterable[str], stream: TextIO) -> None:
    text = "".join(f"{printable(line)}\n" for line in lines)
    encoding = stream.encoding or "utf-8"
    stream.write(text.encode(encoding, "backslashreplace").decode(encoding))


def argument_parser(program: str) -> "argparse.ArgumentParser":
    import argparse

    parser = argparse.ArgumentParser(
        prog=program,
        allow_abbrev=False,
        description="Check that a Swarm bundle is intact, who signed it, and that its verdict follows from its record.",
        epilog="Exit: 0 accepted or approved, 1 refused or rejected, 2 bad usage, 3 needs-review, 4 inconclusive, "
        "5 invalid evidence or the wrong signer, approver or head, 6 intact with no signer pinned. "
        "Of several bundles, the worst.",
    )
    add = parser.add_argument
    add("bundles", nargs="+", type=Path, metavar="BUNDLE", help="a bundle's directory, or a zip or tar archive of it")
    signer_help = "who may have signed: a fingerprint, a public key or its file, or an allowed_signers file; repeatable"
    add("--signer", action="append", default=[], metavar="X", help=signer_help)
    workspace_help = "a repository with the base commit, to confirm that base plus patch is the signed tree"
    add("--workspace", type=Path, metavar="DIR", help=workspace_help)
    add("--head", metavar="REF", help="a branch or commit there, or here, that must be the tree that was judged")
    add("--approver", action="append", default=[], metavar="X", help="who may have approved, named as for --signer")
    approval_help = f"a person's decision; repeatable. Default with --approver: BUNDLE{APPROVAL_SUFFIX}"
    add("--approval", action="append", default=[], type=Path, metavar="FILE", help=approval_help)
    add("--json", action="store_true", help="print one JSON document")
    return parser


def main(
    argv: Sequence[str], program: str = "verify.py", own_fingerprint: Callable[[], Optional[str]] = lambda: None
) -> int:
    try:
        options = argument_parser(program).parse_intermixed_args(argv)
        if options.approval and len(options.bundles) > 1:
            raise BadUsage(f"--approval is about one bundle. For several, keep each one's as BUNDLE{APPROVAL_SUFFIX}.")
        own = None if options.signer else own_fingerprint()
        named = {"own": own, "head": options.head, "approvals": options.approval, "approvers": options.approver}
        reports = [(each, verify(each, options.signer, options.workspace, **named)) for each in options.bundles]
    except SystemExit as stop:
        return EXIT_BAD_USAGE if stop.code else 0
    except BadUsage as error:
        _print([f"{program}: {error}"], sys.stderr)
        return EXIT_BAD_USAGE
    key_folders = {Path(signer).resolve().parent for signer in options.signer if SIGNER in signer}
    if any(bundle.resolve() in key_folders for bundle in options.bundles):
        _print([f"{program}: warning: a bundle's own {SIGNER} says nothing about who signed it."], sys.stderr)
    exit_code = min((report.exit_code for _, report in reports), key=EXIT_CODES_WORST_FIRST.index)
    if len(reports) == 1:
        document, lines = report_document(reports[0][1]), report_lines(reports[0][1])
    else:
        documents = [{"bundle": str(bundle), **report_document(report)} for bundle, report in reports]
        document = {"schema": "swarm.verifications/1", "exitCode": exit_code, "bundles": documents}
        lines = ["exit  verdict       signer     bundle", *(_listing_line(*each) for each in reports)]
    _print(json.dumps(document, indent=2).split("\n") if options.json else lines, sys.stdout)
    return exit_code


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
