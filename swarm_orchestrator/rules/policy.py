"""An organisation's policy counts only with the signature of a key that is pinned beside it."""

import time
from contextlib import suppress
from pathlib import Path

from swarm_orchestrator.base.directories import private_directory, state_directory
from swarm_orchestrator.base.errors import UsageError

NAMESPACE = b"swarm-policy"
RECHECK_SECONDS = 3600


def signed_policy(file: Path, signers: Path) -> bytes:
    try:
        policy, signature, pinned = (each.read_bytes() for each in (file, Path(f"{file}.sig"), signers))
    except OSError as error:
        raise UsageError(f"The organisation's policy needs {error.filename}: {error.strerror}.") from None
    # Checking a signature takes longer than a hook may, so the exact bytes that passed are kept for a while.
    checked, whole = state_directory() / "policy.checked", repr((policy, signature, pinned)).encode()
    with suppress(OSError):
        if 0 <= time.time() - checked.stat().st_mtime < RECHECK_SECONDS and checked.read_bytes() == whole:
            return policy
    _check(file, policy, signature, signers)
    with suppress(OSError):
        private_directory(checked.parent)
        checked.write_bytes(whole)
    return policy


def _check(file: Path, policy: bytes, signature: bytes, signers: Path) -> None:
    from swarm_verify import BadUsage, Invalid, pinned_fingerprints, sshsig_signer

    try:
        signer = sshsig_signer(policy, signature, NAMESPACE)
        if signer not in pinned_fingerprints(str(signers), NAMESPACE):
            raise Invalid(f"it is signed by {signer}, which {signers} does not list.")
    except (Invalid, BadUsage) as error:
        raise UsageError(f"The organisation's policy, {file}, does not count: {error}") from None
