"""A person's decision on a `needs-review` result, signed with their own SSH key."""

import os
import re
import tempfile
from contextlib import suppress
from pathlib import Path

import swarm_verify
from swarm_orchestrator.base.directories import expanded
from swarm_orchestrator.base.errors import SwarmError, UsageError
from swarm_orchestrator.evidence.key_source import own_fingerprint
from swarm_orchestrator.system.attended import run_attended
from swarm_orchestrator.system.git import Git
from swarm_orchestrator.system.process_tree import MARKER_VARIABLE
from swarm_verify import Approval, Report

USUAL_KEYS = ("id_ed25519_sk", "id_ecdsa_sk", "id_ed25519", "id_ecdsa", "id_rsa")
PUBLIC_KEY = re.compile(r"(?:key::)?((?:ssh|ecdsa|sk)-\S+ AAAA.*)")
MAX_NOTE = 2000
NOTHING_TO_DECIDE = {
    "accepted": "It is accepted, so it needs no approval.",
    "refused": "It is refused, and nothing can approve that. Fix the change, and judge it again.",
    "inconclusive": "It is inconclusive, so there is no result to decide on. Judge it again.",
}


def decide(report: Report, decision: str, note: str, key: str | None, file: Path) -> Approval:
    """Write the approval to `file`, once the verifier has shown that it would count."""
    if MARKER_VARIABLE in os.environ:
        raise UsageError("Only a person can approve, and this command was started by a run.")
    if report.verdict in NOTHING_TO_DECIDE:
        raise UsageError(NOTHING_TO_DECIDE[report.verdict])
    if len(note) > MAX_NOTE:
        raise UsageError(f"The note is longer than the limit of {MAX_NOTE:,} characters.")
    if (file.parent / swarm_verify.STATEMENT).exists():
        raise UsageError("An approval inside a bundle would make the bundle invalid. Write it beside the bundle.")
    if file.exists() and swarm_verify.APPROVAL_SCHEMA.encode() not in file.read_bytes():
        raise UsageError(f"{file} exists and is not an approval. Name another file with --output.")
    line = swarm_verify.approval_line(report.digest or "", decision, note)
    with tempfile.TemporaryDirectory(prefix="swarm-") as scratch:
        draft = Path(scratch, "approval")
        draft.write_bytes(line + _signed(line, _key_file(key or _usual_key(), Path(scratch))))
        approval = swarm_verify.check_approval(draft, report, None)
        if approval.approver in (None, own_fingerprint()):
            problem = "it is the key that signs your runs." if approval.approver else approval.message
            raise UsageError(f"That key cannot approve: {problem} Name your own SSH key with --key.")
        _keep_another_decision(file, report, approval)
        file.write_bytes(draft.read_bytes())
    return approval._replace(file=str(file), status=decision, note=note)


def _keep_another_decision(file: Path, report: Report, ours: Approval) -> None:
    theirs = swarm_verify.check_approval(file, report, None).approver if file.exists() else None
    if theirs not in (None, ours.approver):
        raise UsageError(f"{file} holds the decision of {theirs}. Write yours elsewhere, with --output FILE.")


def _usual_key() -> str:
    """The one that signs the user's commits, else one that ssh would use."""
    git = Git(Path())
    if git.optional("config", "gpg.format") == "ssh" and (named := git.optional("config", "user.signingkey")):
        return named
    stems = (Path.home() / ".ssh" / name for name in USUAL_KEYS)
    if found := next((each for stem in stems for each in (stem, stem.with_suffix(".pub")) if each.is_file()), None):
        return str(found)
    with suppress(SwarmError):
        if held := PUBLIC_KEY.match(run_attended("ssh-add", "-L").decode(errors="replace")):
            return held[1]
    raise UsageError("No SSH key of yours was found. Name one with --key, or make one: ssh-keygen -t ed25519")


def _key_file(key: str, scratch: Path) -> Path:
    """Given a public key, ssh-keygen asks the agent to sign."""
    if literal := PUBLIC_KEY.fullmatch(key):
        (scratch / "key.pub").write_text(literal[1] + "\n")
        return scratch / "key.pub"
    if not (path := expanded(key)).is_file():
        raise UsageError("--key is neither a key's file nor a public key.")
    if path.name.endswith("-cert.pub"):
        raise UsageError("An approver is pinned by key, so a certificate cannot sign. Name the key itself with --key.")
    return path


def _signed(line: bytes, key: Path) -> bytes:
    namespace = swarm_verify.APPROVAL_NAMESPACE.decode()
    return run_attended(
        "ssh-keygen", "-q", "-Y", "sign", "-n", namespace, "-f", str(key), stdin=line, shows_errors=True
    )
