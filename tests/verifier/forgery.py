"""Journals with any content, signed so that the verifier reads them to their end."""

import contextlib
import json

import swarm_verify
from tests.evidence.samples import digest, sign_again

ODD_VALUES = [None, True, False, 0, -1, 1, 2, 1.5, 10**400, "", "\0", "\ud800", [], {}, [[]], [{}], [None], {"": {}}]
ODD_VALUES += ["passed", "failed", "survived", "goal", "worker", "task", "run.resumed", "candidate.restored"]


def places(value):
    """Every (container, key) in a JSON value."""
    keys = value if isinstance(value, dict) else range(len(value)) if isinstance(value, list) else ()
    return [place for key in keys for place in [(value, key), *places(value[key])]]


def forge(bundle, events):
    """Chain and sign `events`, with the verdict and the claims that follow from them as far as any do."""
    events = [{**each, "outputs": []} for each in events if isinstance(each, dict)]
    with contextlib.suppress(Exception):
        swarm_verify.standing_candidate(events)["patch"] = digest((bundle / swarm_verify.PATCH).read_bytes())
        events[-1]["verdict"] = swarm_verify.assess(events).verdict
    lines, head, claims = [], None, {}
    for seq, event in enumerate(events):
        lines.append(json.dumps({**event, "seq": seq, "prev": head}).encode() + b"\n")
        head = digest(lines[-1][:-1])
    (bundle / swarm_verify.JOURNAL).write_bytes(b"".join(lines))
    with contextlib.suppress(Exception):
        claims = swarm_verify.predicate_of(events, head, redacted=False)
    sign_again(bundle, **claims)
