"""Run pytest with our plugin."""

import sys

import pytest

from . import bytecode
from .channel import JOB


def main() -> None:
    arguments = ["-p", "swarm_probe.pytest_plugin", "--continue-on-collection-errors", "--maxfail=0"]
    # Every other style, even "no", parses the whole file of each frame of each failure. Repeats count outcomes alone.
    arguments += ["--color=no", "--tb=native" if JOB["terse"] or JOB["rounds"] > 1 else "--tb=short", *JOB["arguments"]]
    if JOB["examine"] is not None:
        arguments.append("--assert=plain")
    bytecode.install_in_pytest()
    # Code that parses the command line sees what it would under a bare `pytest`.
    sys.argv[:] = [pytest.__file__.replace("__init__", "__main__")]
    sys.exit(pytest.main(arguments))
