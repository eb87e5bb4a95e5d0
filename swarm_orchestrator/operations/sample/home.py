"""The sample's home, its repositories, and the real runs and terminal in it."""

import os
import shutil
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from swarm_orchestrator.base.directories import config_directory, private_directory
from swarm_orchestrator.base.errors import SwarmError
from swarm_orchestrator.base.repeating import repeating
from swarm_orchestrator.operations import run_controls, runs, terminals
from swarm_orchestrator.operations.demo import sample_repository
from swarm_orchestrator.operations.sample import story
from swarm_orchestrator.store.database import open_database
from swarm_orchestrator.system.attended import run_attended
from swarm_orchestrator.system.removal import remove_tree

# With no key and no login, nothing that is clicked in the demo can cost money.
KEPT_VARIABLES = ("PATH", "LANG", "LC_ALL", "TERM", "TMPDIR", "TZ")
STEP_SECONDS = 2.0
CONFIG = 'agent = "cmd:sh sample-agent.sh"\n\n[budget]\nweekly = { warn = 150 }\n'
AGENT = """\
# Stands in for an agent. It writes a note, and calls no model.
cat > /dev/null
case $SWARM_TASK_ID in
  storage) ;;
  api | cursor) sleep 40 ;;
  client | docs) sleep 240 ;;
  task-*) sleep 5 ;;
  *) printf '\\n[gates.spelling]\\ncommand = "true"\\n' >> swarm.toml ;;
esac
echo "A sample note for $SWARM_TASK_ID." > "$SWARM_TASK_ID.md"
echo "Wrote a sample note."
"""
FILES = {
    "README.md": "A sample project.\n",
    "swarm.toml": '[gates.tests]\ncommand = "test -s README.md"\n',
    "sample-agent.sh": AGENT,
}
NEEDS = {"storage": [], "api": ["storage"], "cursor": ["storage"], "client": ["api", "cursor"], "docs": ["api"]}
PLAN = 'goal = "Add pagination to the order list"\n' + "".join(
    f'[[task]]\nid = "{id}"\nprompt = "Write the {id} part."\nfiles = ["{id}.md"]\nneeds = {needs}\n'
    for id, needs in NEEDS.items()
)


@contextmanager
def sample_fleet() -> Iterator[None]:
    """This process lives in the sample's home from here on."""
    home = Path(tempfile.mkdtemp(prefix="swarm-sample-")).resolve()
    kept = {name: os.environ[name] for name in KEPT_VARIABLES if name in os.environ}
    os.environ.clear()
    os.environ.update(kept, HOME=str(home), PYTHON_KEYRING_BACKEND="keyring.backends.fail.Keyring")
    try:
        (private_directory(config_directory()) / "config.toml").write_text(CONFIG)
        shop, site = (sample_repository(home / name, FILES) for name in ("sample-shop", "sample-site"))
        os.chdir(shop)
        terminal = terminals.start(["sh"], shop, "sample-shell").name if shutil.which("tmux") else None
        with open_database() as database, database.transaction():
            story.begin(database, str(shop), str(site), terminal)
        (home / "plan.toml").write_text(PLAN)
        to_start = [
            (["parallel", "--plan", str(home / "plan.toml")], shop),
            (["run", "Check spelling as a gate"], site),
            (["demo"], home),
        ]
        with suppress(SwarmError):
            run_attended(
                "ssh-keygen", "-qt", "ed25519", "-N", "", "-f", f"{private_directory(home / '.ssh')}/id_ed25519"
            )

        def step() -> None:
            with open_database() as database:
                story.go_on(database)
            if to_start:
                _start(*to_start.pop(0))

        with repeating(step, STEP_SECONDS):
            yield
    finally:
        _stop_everything()
        remove_tree(home)


def _start(arguments: list[str], directory: Path) -> None:
    try:
        run_controls.start(arguments, directory)
    except SwarmError as error:
        print(f"swarm: A sample run could not start. {error}", file=sys.stderr)


def _stop_everything() -> None:
    for info in runs.runs_here(None):
        with suppress(SwarmError):
            runs.stop(info)
    for each in terminals.listed():
        with suppress(SwarmError):
            terminals.stop(each.name)
