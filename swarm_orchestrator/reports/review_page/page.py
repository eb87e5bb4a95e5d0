"""The page as a whole: the verdict and what to do first, the evidence after it."""

import base64
import hashlib
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

from swarm_orchestrator.reports.pinning import MEANINGS, Hold, holds
from swarm_orchestrator.reports.result import measurements
from swarm_orchestrator.reports.review_page import checks, findings, work
from swarm_orchestrator.reports.review_page.changes import ChangedFile, changed_files
from swarm_orchestrator.reports.review_page.diff import Diff
from swarm_orchestrator.reports.review_page.markup import Content, Html, command, table, tag
from swarm_orchestrator.reports.words import VERDICTS, advice, counted
from swarm_verify import Assessment, Event, assess

HERE = Path(__file__).parent
SYMBOLS = {"accepted": "✓", "refused": "✕", "needs-review": "!", "inconclusive": "?"}
KEYS = {"n p": "findings", "j k": "files"}


def review_page(events: Sequence[Event], patch: bytes, fingerprint: str, warning: str | None = None) -> bytes:
    assessment = assess(events)
    gates = measurements(events, assessment)
    start = next(event for event in events if event["type"] == "run.started")
    files = changed_files(patch, set(assessment.candidate["paths"] if assessment.candidate else ()))
    held = holds(gates)
    diff = Diff(files, held, assessment.findings)
    parts: dict[str, Content] = {
        "Change": diff.html if files else None,
        "Tests": checks.tests(gates),
        "Gates": checks.gates_table(assessment, gates),
        "Answers": checks.answers_table(assessment),
        "Tasks": work.tasks(events, start["base"], assessment.requirements),
        "Timeline": work.timeline(events),
        "Verify": _how_to_verify(start, assessment, fingerprint),
    }
    shown = {title: content for title, content in parts.items() if content}
    main = tag(
        "main",
        tag("p.card", warning, data_is="refuse", role="alert") if warning else None,
        _banner(assessment, _figures(files, gates, held)),
        (
            tag("article.card", tag("h3", "Not judged"), tag("pre", each), data_is="inconclusive")
            for each in assessment.causes
        ),
        findings.cards(assessment.findings, diff.placed),
        _how_to_decide() if assessment.verdict == "needs-review" else None,
        findings.gaps(assessment.findings, diff.placed),
        (tag("section", tag("h2", title), content, id=title.lower()) for title, content in shown.items()),
        id="top",
    )
    return _document(
        f"{VERDICTS[assessment.verdict]}: Swarm run {start['run']}", _navigation(assessment, list(shown)), main
    )


def change_page(patch: bytes, paths: Sequence[str]) -> bytes:
    """A change alone, for a run that has no verdict yet."""
    diff = Diff(changed_files(patch, set(paths)), {}, [])
    navigation = tag("nav", "Not judged as a whole yet.", _theme_button())
    return _document("Change", navigation, tag("main", diff.html))


def _document(title: str, *body: Html) -> bytes:
    style, script = (Html((HERE / name).read_text(encoding="utf-8")) for name in ("page.css", "page.js"))
    digest = base64.b64encode(hashlib.sha256(script.encode()).digest()).decode()
    policy = f"default-src 'none'; style-src 'unsafe-inline'; script-src 'sha256-{digest}'"
    policy += "; base-uri 'none'; form-action 'none'"
    head = Html(
        f'<meta charset="utf-8"><meta http-equiv="Content-Security-Policy" content="{policy}">'
        '<meta name="viewport" content="width=device-width, initial-scale=1">'
    )
    page = tag(
        "html",
        tag("head", head, tag("title", title), tag("style", style)),
        tag("body", body, tag("script", script)),
        lang="en",
    )
    return f"<!doctype html>\n{page}\n".encode()


def _navigation(assessment: Assessment, titles: Sequence[str]) -> Html:
    return tag(
        "nav",
        tag("a.pill", VERDICTS[assessment.verdict], href="#top", data_is=assessment.verdict),
        (tag("a", title, href=f"#{title.lower()}") for title in titles),
        tag(
            "span.keys",
            ([[tag("kbd", key) for key in keys.split()], f" {what} "] for keys, what in KEYS.items()),
            hidden="",
        ),
        _theme_button(),
    )


def _theme_button() -> Html:
    return tag("button", "Light / dark", id="theme", type="button", hidden="")


def _banner(assessment: Assessment, figures: Content) -> Html:
    action, reason = advice(assessment)
    reason += " The code did not run in a full sandbox." * (assessment.answers["executionTrust"] != "isolated")
    heading = tag(
        "h1", tag("span.symbol", SYMBOLS[assessment.verdict], aria_hidden="true"), VERDICTS[assessment.verdict]
    )
    return tag(
        "header",
        heading,
        tag("p.action", action),
        tag("p", reason),
        tag("div.figures", figures),
        data_is=assessment.verdict,
    )


def _figures(
    files: Sequence[ChangedFile], gates: Sequence[Event], held: Mapping[tuple[str, int], Hold]
) -> Iterator[Html]:
    added, removed = (sum(each.count(sign) for each in files) for sign in (b"+", b"-"))
    yield tag(
        "div",
        tag("b", counted(len(files), "file")),
        tag("span.plus", f"+{added:,}"),
        tag("span.minus", f"-{removed:,}"),
    )
    if tally := checks.tally_of_tests(gates):
        fixed = sum(len(gate.get("fixed", ())) for gate in gates)
        outcomes = [f"{count:,} {outcome}" for outcome, count in tally.items()] + [f"{fixed} turned green"] * bool(
            fixed
        )
        yield tag("div", tag("b", "Tests"), ", ".join(outcomes))
    if counts := Counter(held.values()):
        present = [hold for hold in MEANINGS if counts[hold]]
        bar = tag("span.bar", (tag("span", data_is=hold, style=f"flex:{counts[hold]}") for hold in present))
        yield tag("div", tag("b", "Added statements"), bar, ", ".join(f"{counts[hold]:,} {hold}" for hold in present))


def _how_to_decide() -> Html:
    return tag(
        "div.decide",
        tag("div", tag("b", "If this is intended"), command("swarm approve BUNDLE")),
        tag("div", tag("b", "If it is not"), command("swarm approve BUNDLE --reject")),
        tag("p.quiet", "BUNDLE is this page's folder, or its archive. Your own SSH key signs the decision."),
    )


def _how_to_verify(start: Event, assessment: Assessment, fingerprint: str) -> Content:
    facts = {
        "Run": start["run"],
        "Started": start["time"],
        "Base commit": start["base"],
        "Judged tree": assessment.candidate["tree"] if assessment.candidate else "none",
        "Claims to be signed by": fingerprint,
    }
    return [
        tag(
            "p", "Anybody can write a page like this. Get the signer's public key from its owner, not from here, then:"
        ),
        command("swarm verify BUNDLE --signer KEY --head BRANCH"),
        tag(
            "p",
            "That works the verdict out again, and confirms that BRANCH is what was judged. Or, with only Python:",
        ),
        command("python3 -I BUNDLE/verify.py BUNDLE --signer KEY"),
        table([], ((name, tag("code", value)) for name, value in facts.items())),
    ]
