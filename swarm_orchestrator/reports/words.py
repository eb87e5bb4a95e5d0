"""Verdicts, findings and answers in plain words, for every report that a stranger reads."""

import re

from swarm_verify import Assessment, Finding

VERDICTS = {
    "accepted": "Accepted",
    "refused": "Refused",
    "needs-review": "Needs review",
    "inconclusive": "Inconclusive",
}
TITLES = {
    "new-failure": "A test now fails",
    "new-diagnostic": "A blocking check reports something new",
    "vacuous-gate": "A check can no longer fail",
    "forged-results": "Test results were forged",
    "cut-short": "The tests no longer finish",
    "secret": "A credential was added",
    "immutable-path": "A protected file was changed",
    "undeclared-path": "A file was changed without being declared",
    "no-change": "Nothing was changed",
    "ratchet": "The attempt gave up tests",
    "oracle-rejects": "The task's own check fails",
    "test-removed": "A test was removed",
    "test-silenced": "A test was silenced",
    "test-weakened": "A test checks less than it did",
    "expectation-changed": "A test expects something different",
    "config-changes-outcome": "Configuration changes a result",
    "policy-edited": "The rules for judging were edited",
    "gamed-test": "The code singles out a test",
    "hollow-test": "A new test cannot fail",
    "made-flaky": "A test became flaky",
    "stub": "Working code became a stub",
    "dropped-dependency": "A package in use is no longer declared",
    "unreached-patch": "No test runs the change",
    "nothing-fixed": "No failing test turned green",
    "vacuous-oracle": "The task's own check shows nothing",
    "oracle-edited": "The task's own check was edited",
    "refused-on-reach": "The task's own check misses added code",
    "refused-on-bond": "The task's own check misses a fault",
    "objection": "A reviewer objects",
    "unreviewed": "A review gave no answer",
    "already-failing": "A test was already failing",
    "already-flaky": "A test was already flaky",
    "unreached-line": "No test runs this",
    "surviving-mutant": "A fault here would go unnoticed",
    "coverage-exclusion": "Code is excluded from coverage",
    "todo": "Work is marked as unfinished",
    "unmeasured": "Something could not be measured",
    "unshown-gate": "A check was not shown able to fail",
    "added-dependency": "A dependency was added",
    "advisory-diagnostic": "An advisory check reports something new",
    "pointer-changed": "Content outside the patch changed",
}
MUTANTS = ("surviving-mutant", "refused-on-bond")
EDITS = ("expectation-changed", "test-weakened", "test-removed", "test-silenced", "config-changes-outcome")
BONDS = {
    "held": "caught",
    "vacuous": "let through",
    "unshown": "never saw",
    "not-bonded": "none planted",
}
UNSURE = {"unmeasured": "Not established."}
ANSWERS: dict[str, tuple[str, dict[str, str]]] = {
    "integrity": ("Is the record intact?", {}),
    "signer": ("Who signed it?", {}),
    "executionTrust": (
        "Did the code run in a sandbox?",
        {"isolated": "Yes, and every probe of it held.", "restricted": "Not fully: it was off, or had openings."},
    ),
    "policy": ("Does it keep the rules on scope, secrets and stubs?", {"pass": "Yes.", "fail": "No.", **UNSURE}),
    "mechanical": (
        "Do syntax, linters and type checkers pass?",
        {"pass": "Yes: nothing new.", "fail": "No.", **UNSURE},
    ),
    "behavioral": ("Do the tests pass?", {"pass": "Yes: none newly fails.", "fail": "No.", **UNSURE}),
    "semantic": ("Is it the right change?", {"unmeasured": "Nothing here judges meaning. That is yours to decide."}),
    "task": (
        "Does the task's own check (the oracle) pass?",
        {
            "unjudged": "No such check judged it.",
            "accepted": "Yes.",
            "rejected": "No.",
            "vacuous": "The check cannot tell this change from none.",
        },
    ),
    "humanApproval": (
        "Must a person approve it?",
        {"required": "Yes.", "not-required": "No: approval would not change the verdict."},
    ),
}


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'s' * (number != 1)}"


def title_of(kind: str) -> str:
    return TITLES.get(kind, kind)


def shows_a_diff(finding: Finding) -> bool:
    """Its detail starts with lines of a diff, and not with a tool's output."""
    return finding.kind in (*MUTANTS, *EDITS) and re.match(r"( .*\n)*+[-+]", finding.detail or "") is not None


def advice(assessment: Assessment) -> tuple[str, str]:
    """What the reader should do, and why."""

    def the(severity: str, noun: str) -> str:
        number = sum(finding.severity == severity for finding in assessment.findings)
        return f"the {noun if number == 1 else counted(number, noun)} below"

    match assessment.verdict:
        case "refused":
            reason = "The change is shown to be wrong, so it cannot be approved."
            return f"Do not merge. Fix {the('refuse', 'problem')}.", reason
        case "needs-review":
            reason = "Nothing is shown wrong, but the tests cannot settle this."
            return f"Check {the('review', 'point')}, then approve or reject.", reason
        case "inconclusive":
            return "Remove the cause below, and run it again.", "This is neither a pass nor a failure."
    gaps = f" Mind {the('gap', 'gap')}." * bool(assessment.findings)
    return f"Merge it if it does what you want.{gaps}", "Nothing is shown wrong, and nothing needs approval."
