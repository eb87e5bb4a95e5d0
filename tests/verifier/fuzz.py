"""Fuzz the verifier with atheris, from bundles of real runs. docs/limits.md has the command.

Anybody can sign anything, so most inputs are signed after they are changed, and reach the readers behind the signature.
An input's first byte picks the part that the rest of it replaces or edits. Whatever it is, `main` must return.
"""

import contextlib
import io
import json
import shutil
import sys
import tempfile
from pathlib import Path

import atheris
from cryptography.exceptions import InvalidSignature
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PublicKey

with atheris.instrument_imports(include=["swarm_verify"]):
    import swarm_verify as verifier

from swarm_orchestrator.evidence.bundle import write_signatures
from tests.evidence.samples import KEY, OTHER_KEY, events_in, sealed, sign_again
from tests.verifier.forgery import ODD_VALUES, forge, places

STUB = [{"kind": "stub", "message": "A stub."}]
SIGNER = ("--signer", KEY.fingerprint)


def quick_ed25519(key, message, signature):
    """The verifier's own takes a hundred times as long, and has its own tests."""
    with contextlib.suppress(InvalidSignature, ValueError):
        return Ed25519PublicKey.from_public_bytes(key).verify(signature, message) is None
    return False


def edited_events(bundle, data):
    choices = atheris.FuzzedDataProvider(data)
    events = json.loads(choices.PickValueInList(JOURNALS))
    while choices.remaining_bytes() and (found := places(events)):
        (parent, key), (donor, name) = choices.PickValueInList(found), choices.PickValueInList(found)
        match choices.ConsumeIntInRange(0, 3):
            case 0:
                del parent[key]
            case 1:
                parent[key] = json.loads(json.dumps(donor[name]))
            case 2:
                parent[key] = json.loads(json.dumps(choices.PickValueInList(ODD_VALUES)))
            case 3:
                parent[key] = choices.ConsumeUnicode(choices.ConsumeIntInRange(0, 24))
    forge(bundle, events)
    return bundle, *SIGNER


def journal(bundle, data):
    (bundle / verifier.JOURNAL).write_bytes(data)
    sign_again(bundle)
    return bundle, *SIGNER


def statement(bundle, data):
    (bundle / verifier.STATEMENT).write_bytes(data)
    write_signatures(bundle, KEY)
    return bundle, *SIGNER


def signature(bundle, data):
    (bundle / verifier.SSHSIG).write_bytes(data)
    return bundle, *SIGNER


def archive(bundle, data):
    FILE.write_bytes(data)
    return FILE, *SIGNER


def signers(bundle, data):
    FILE.write_bytes(data)
    return bundle, "--signer", FILE


def approval(bundle, data):
    line = data.partition(b"\n")[0] + b"\n"
    signed = OTHER_KEY.sign(verifier.sshsig_message(line, verifier.APPROVAL_NAMESPACE))
    sshsig = verifier.sshsig_file(OTHER_KEY.public_bytes, signed, verifier.APPROVAL_NAMESPACE)
    FILE.write_bytes(line + (data[len(line) :] or sshsig))
    return bundle, *SIGNER, "--approval", FILE, "--approver", OTHER_KEY.fingerprint


PARTS = (edited_events, journal, statement, signature, archive, signers, approval)


def seeds():
    yield from ((edited_events, bytes([number]) * 8) for number in range(32))
    for part, name in {journal: verifier.JOURNAL, statement: verifier.STATEMENT, signature: verifier.SSHSIG}.items():
        yield part, FILES[name]
    for form in ("zip", "tar", "gztar", "bztar", "xztar"):
        yield archive, Path(shutil.make_archive(SCRATCH / "packed", form, BUNDLE)).read_bytes()
    yield signers, f'me namespaces="swarm-*,!x",valid-after="20200101Z" {KEY.public_key}\n'.encode()
    yield approval, verifier.approval_line(verifier.sha256(FILES[verifier.STATEMENT]), "approved", "Fine.")


def try_one(data):
    for name, content in FILES.items():
        (BUNDLE / name).write_bytes(content)
    choice = data[0] if data else 0
    arguments = [*map(str, PARTS[choice % len(PARTS)](BUNDLE, data[1:])), *["--json"] * (choice >= 128)]
    with contextlib.redirect_stdout(io.StringIO()), contextlib.redirect_stderr(io.StringIO()):
        assert verifier.main(arguments) in range(7)


if __name__ == "__main__":
    corpus, *bundles = (Path(each) for each in sys.argv[1:] if not each.startswith("-"))
    verifier.ed25519_verify = quick_ed25519
    SCRATCH = corpus / "scratch"
    shutil.rmtree(SCRATCH, ignore_errors=True)
    tempfile.tempdir, FILE, BUNDLE = str(SCRATCH), SCRATCH / "file", sealed(SCRATCH, observations=STUB)
    (BUNDLE / verifier.VERIFIER).write_text("# Short, so that an archive is mostly headers.\n")
    sign_again(BUNDLE)
    FILES = {path.name: path.read_bytes() for path in BUNDLE.iterdir() if path.is_file()}
    JOURNALS = [json.dumps(events_in(bundle)) for bundle in (BUNDLE, *bundles)]
    (inputs := corpus / "inputs").mkdir(exist_ok=True)
    for number, (part, seed) in enumerate(seeds()):
        (inputs / f"seed-{number}").write_bytes(bytes([PARTS.index(part)]) + seed)
    options = [each for each in sys.argv[1:] if each.startswith("-")]
    atheris.Setup([sys.argv[0], str(inputs), f"-artifact_prefix={corpus}/", "-timeout=20", *options], try_one)
    atheris.Fuzz()
