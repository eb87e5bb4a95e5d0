"""What large inputs showed. These count work, and time nothing."""

import ast
import gc
import subprocess
import sys

import click
import pytest

from swarm_orchestrator.base.errors import SwarmError
from swarm_orchestrator.base.redaction import Redactor
from swarm_orchestrator.cli import app
from swarm_orchestrator.evidence.fold import Fold
from swarm_orchestrator.evidence.journal import Journal
from swarm_orchestrator.gates.python.syntax import parse


def test_the_help_imports_no_command_and_says_what_each_says_of_itself():
    script = "import sys; from swarm_orchestrator.cli import app; app.main(['--help']); print(*sys.modules)"
    shown = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True).stdout
    assert app.__name__ in shown.split()
    assert not {f"swarm_orchestrator.cli.{module}" for module in app.MODULES.values()}.intersection(shown.split())
    listed = {name: summary for section in app.SECTIONS.values() for name, (_, summary) in section.items()}
    context = click.Context(app.swarm)
    assert listed == {name: app.swarm.get_command(context, name).get_short_help_str(100) for name in listed}


def test_a_long_file_is_read_although_other_code_parses_during_a_collection():
    def interrupt(phase, info):
        ast.parse("1")

    source = b"def f():\n    return [[1, 2], [3]]\n" * 2000
    gc.callbacks.append(interrupt)
    try:
        module = parse(source)
    finally:
        gc.callbacks.remove(interrupt)
    assert len(module.body) == 2000
    assert gc.isenabled()


def test_a_fold_reads_each_line_once_waits_for_a_torn_one_and_follows_a_resumed_run(tmp_path):
    read = []
    fold = Fold(tmp_path, tuple, lambda so_far, event: read.append(event) or (*so_far, event["type"]))
    assert fold.now() == ()
    journal = Journal(tmp_path, Redactor())
    for _ in range(3):
        journal.record("long", text="a " * 300_000)
    assert fold.now() == fold.now() == ("journal.opened", "long", "long", "long")
    journal.close()
    whole = journal.path.read_bytes()
    journal.path.write_bytes(whole[:-5])
    assert fold.now()[-1] == "long"
    journal.path.write_bytes(whole)
    assert fold.now()[-1] == "journal.closed"
    assert len(read) == 5
    Journal(tmp_path, Redactor()).record("run.resumed")
    assert fold.now() == ("journal.opened", "long", "long", "long", "run.resumed")
    journal.path.write_bytes(journal.path.read_bytes() + whole.splitlines(keepends=True)[0])
    with pytest.raises(SwarmError, match="line 6: it does not follow"):
        fold.now()
