"""Does the change add a credential?"""

import secrets
import string
from collections.abc import Iterator

from swarm_orchestrator.base.redaction import Redactor
from swarm_orchestrator.gates.candidate import Candidate, FileChange
from swarm_orchestrator.gates.measurement import Observation
from swarm_orchestrator.gates.scans.gate import Scan

CREDENTIAL_FILES = (".env", ".env.local")


def credentials_in(candidate: Candidate, redactor: Redactor) -> list[str]:
    """Where it adds one, or a file that is made to hold them."""
    new = [change.path for change in candidate.changes if change.before is None]
    places = [path for path in new if path.rpartition("/")[2] in CREDENTIAL_FILES]
    return places + [f"{each.path}:{each.line}" for each in secrets_gate(redactor).observe(candidate)]


def secrets_gate(redactor: Redactor) -> Scan:
    def observe(candidate: Candidate) -> Iterator[Observation]:
        # A secret that the base already held, and that the change only moves, is not the change's doing.
        known = [change.before.decode(errors="replace") for change in candidate.changes if change.before]
        for change in candidate.changes:
            text = (change.after or b"").decode(errors="replace")
            for secret in redactor.find(text):
                if secret.certain and not any(text[secret.start : secret.end] in before for before in known):
                    message = f"The change adds a credential ({secret.kind}). Remove it, and revoke it if it is real."
                    yield Observation("secret", message, change.path, text.count("\n", 0, secret.start) + 1)

    alphabet = string.ascii_letters + string.digits
    token = "ghp_" + "".join(secrets.SystemRandom().sample(alphabet, 36))
    bond = FileChange.new_file(f"{secrets.token_hex(6)}.py", f'token = "{token}"\n')
    return Scan("secrets", "policy", observe, "a planted access token", bond)
