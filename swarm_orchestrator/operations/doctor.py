"""What Swarm needs of this machine and this repository, each with the fix for its lack."""

import re
import shlex
import shutil
import sys
import sysconfig
import tempfile
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from swarm_orchestrator.base.config import PROJECT_FILE, load_settings
from swarm_orchestrator.base.errors import Cancelled, SwarmError
from swarm_orchestrator.base.redaction import Redactor
from swarm_orchestrator.base.settings import Settings
from swarm_orchestrator.evidence.key_source import find_stored_key
from swarm_orchestrator.evidence.keys import load_signing_key
from swarm_orchestrator.gates.bench import MAX_THREADS, Bench
from swarm_orchestrator.gates.custom.gate import SUITE
from swarm_orchestrator.gates.lineup import Lineup
from swarm_orchestrator.models.selection import chosen_model
from swarm_orchestrator.operations.hooks import coverage
from swarm_orchestrator.operations.run import RunRequest, Subject
from swarm_orchestrator.rules.sources import load_rules
from swarm_orchestrator.system.clone import PrivateClone
from swarm_orchestrator.system.git import Git
from swarm_orchestrator.system.sandbox import Sandbox, open_sandbox
from swarm_orchestrator.system.sandbox.configured import allowances_of
from swarm_orchestrator.system.sandbox.opening import REMEDY
from swarm_orchestrator.system.terminals import tmux

OLDEST_GIT, GIT_THAT_MERGES = (2, 31), (2, 38)
LAUNCHER_BYTES = 4096


@dataclass(frozen=True)
class Check:
    name: str
    status: Literal["ok", "fixed", "warning", "problem"]
    """With a problem, nothing can be judged."""
    message: str
    fix: str | None = None


def _attempt(name: str, check: Callable[[], Check], lack: Literal["warning", "problem"] = "problem") -> Check:
    """An error's own message ends with what to do."""
    try:
        return check()
    except Cancelled:
        raise
    except SwarmError as error:
        cause, *step = re.split(r"(?<=\.) (?=[A-Z])|; (?=set |start )", str(error), maxsplit=1)
        return Check(name, lack, cause, *step)


def _git() -> Check:
    said = Git(Path()).text("version")
    version = tuple(map(int, re.findall(r"\d+", said)[:2]))
    if version >= GIT_THAT_MERGES:
        return Check("git", "ok", said)
    upgrade = "Install git {}.{} or later.".format(*GIT_THAT_MERGES)
    if version < OLDEST_GIT:
        return Check("git", "problem", f"{said} is too old.", upgrade)
    return Check("git", "warning", f"{said} cannot judge a branch that is behind its base.", upgrade)


def _repository(subject: Subject) -> Check:
    root, committed = subject.repository.root, subject.repository.read(subject.base, PROJECT_FILE)
    written = (root / PROJECT_FILE).read_bytes() if (root / PROJECT_FILE).is_file() else None
    if written is not None and written.splitlines() != (committed or b"").splitlines():
        load_settings({}, written)
        fix = f'git add {PROJECT_FILE} && git commit -m "Configure Swarm" {PROJECT_FILE}'
        return Check("repository", "warning", f"{PROJECT_FILE} takes effect only once it is committed.", fix)
    return Check("repository", "ok", f"{root} at {subject.base[:12]}")


def _sandbox(sandbox: Sandbox) -> Check:
    if not sandbox.probes:
        return Check(
            "sandbox", "warning", "Isolation is off.", "Drop `isolation` from your flags, environment or config."
        )
    if leaks := [name for name, held in sandbox.probes.items() if not held]:
        return Check("sandbox", "warning", f"{sandbox.backend} leaves openings: {', '.join(leaks)}.", f"{REMEDY}.")
    return Check("sandbox", "ok", f"{sandbox.backend}; all {len(sandbox.probes)} probes held")


def _model(settings: Settings) -> Check:
    if settings.agent:
        return Check("model", "ok", f"the agent {settings.agent}")
    return Check("model", "ok", f"{chosen_model(settings.model, settings.local_endpoint)} (not called)")


def _key(mends: bool) -> Check:
    stored = find_stored_key()
    if stored is None and not mends:
        return Check("key", "warning", "There is no signing key yet. The first run makes one.", "swarm doctor --fix")
    key = load_signing_key()
    file = Path(key.source)
    is_exposed = file.is_absolute() and file.stat().st_mode & 0o077
    if is_exposed and not mends:
        return Check("key", "warning", "Other users can read the signing key.", f"chmod 600 {shlex.quote(key.source)}")
    if is_exposed:
        file.chmod(0o600)
    return Check("key", "fixed" if is_exposed or stored is None else "ok", f"{key.fingerprint} in {key.source}")


def _tests(subject: Subject, sandbox: Sandbox, request: RunRequest) -> Check:
    """Prepares a checkout as a run would, and so fills the same caches. It runs no test."""
    with tempfile.TemporaryDirectory(prefix="swarm-") as scratch, ThreadPoolExecutor(MAX_THREADS) as pool:
        clone = PrivateClone(Path(scratch), subject.repository, subject.base, 1)
        bench = Bench(clone, clone.tree_of(clone.base), sandbox, request.cancellation)
        lineup, checkout = Lineup(bench, subject.settings, Redactor(), pool), clone.checkout(bench.base_tree)
        lineup.workplace(checkout)
        own = [gate.command for name, gate in subject.settings.gates.items() if gate.is_behavioral and name != SUITE]
        commands = lineup.test_commands(checkout) + own
    if not commands:
        return Check("tests", "problem", "No tests were found.", f"Run `swarm init`, and name them in {PROJECT_FILE}.")
    return Check("tests", "ok", f"{'; '.join(commands)} (not run)")


def _name() -> Check:
    ours, found = Path(sysconfig.get_path("scripts"), "swarm"), shutil.which("swarm")
    directory = shlex.quote(str(ours.parent))
    alias = f"alias swarm={shlex.quote(shlex.join([sys.executable, '-P', '-m', 'swarm_orchestrator']))}"
    if found is None:
        fix = f'export PATH="$PATH":{directory}' if ours.exists() else alias
        return Check("name", "warning", "`swarm` is not on the PATH.", fix)
    with Path(found).open("rb") as program:
        is_ours = b"swarm_orchestrator" in program.read(LAUNCHER_BYTES)
    # A version manager's shim names no module, and leads to the scripts of its interpreter.
    if is_ours or (Path(found).parent.name == "shims" and ours.exists()):
        return Check("name", "ok", found)
    return Check("name", "warning", f"Another program owns the name `swarm`: {found}.", alias)


def _terminals() -> Check:
    return Check("terminals", "ok", tmux.version())


def checkup(request: RunRequest, mends: bool) -> Iterator[Check]:
    """With `mends`, fix what is Swarm's own and cannot lose anything: make the signing key, and keep it private."""
    subject: Subject | None = None
    sandbox: Sandbox | None = None

    def repository() -> Check:
        nonlocal subject
        subject = Subject.of(request)
        return _repository(subject)

    def settings() -> Settings:
        return subject.settings if subject else load_settings(request.flags, None)

    def confinement() -> Check:
        nonlocal sandbox
        sandbox = open_sandbox(settings().isolation, allowances_of(settings()), request.cancellation)
        return _sandbox(sandbox)

    def tests() -> Check:
        if subject and sandbox:
            return _tests(subject, sandbox, request)
        return Check("tests", "warning", "Not checked, because of the problem above.")

    yield _attempt("git", _git)
    yield _attempt("repository", repository)
    yield _attempt("sandbox", confinement)
    yield _attempt("model", lambda: _model(settings()), "warning")
    yield _attempt("key", lambda: _key(mends))
    yield _name()
    if faults := load_rules(subject.repository.root if subject else None).faults:
        yield Check("rules", "warning", faults[0].reason, "Until that is put right, agents can only read unasked.")
    for agent in coverage():
        yield Check(agent.program, "ok" if agent.is_whole else "warning", agent.message, agent.fix)
    yield _attempt("terminals", _terminals, "warning")
    yield _attempt("tests", tests)
