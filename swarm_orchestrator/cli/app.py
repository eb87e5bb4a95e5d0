"""The command group, and the one place where an error becomes a sentence and an exit code."""

import sys
from importlib import import_module

import click

from swarm_orchestrator import __version__
from swarm_orchestrator.base.errors import Cancelled, SwarmError, UsageError

OWN_OPTIONS = ("-h", "--help", "--version")
IMPLIED = object()
"""Marks a run that the user did not ask for by name."""

# Under each heading of the help: a command, and the module of this package that defines it under that name.
SECTIONS = {
    "Main commands": {
        "run": "run",
        "parallel": "parallel",
        "ci": "judge",
        "verify": "bundles",
    },
    "Judge and review": {
        "gates": "judge",
        "review": "bundles",
        "approve": "bundles",
        "report": "report",
        "pr": "pull_request",
        "replay": "replay",
        "cluster": "cluster",
    },
    "Plans and runs": {
        "plan": "parallel",
        "workflow": "workflow",
        "trial": "trial",
        "resume": "runs",
        "revise": "revise",
        "apply": "revise",
        "runs": "runs",
    },
    "Fleet": {
        "ui": "ui",
        "agent": "agent",
        "watch": "watch",
        "lead": "watch",
    },
    "Spend and activity": {
        "status": "status",
        "log": "log",
        "budget": "status",
        "statusline": "status",
    },
    "Board and inbox": {
        "task": "task",
        "inbox": "inbox",
        "answer": "inbox",
        "send": "inbox",
        "search": "inbox",
        "proc": "proc",
        "mcp": "mcp",
        "state": "state",
    },
    "Guard agents": {
        "hooks": "hooks",
        "rules": "rules",
        "hook": "hooks",
    },
    "Set up": {
        "demo": "demo",
        "init": "setup",
        "doctor": "setup",
        "key": "key",
        "completion": "setup",
    },
}
MODULES = {name: module for section in SECTIONS.values() for name, module in section.items()}


class Commands(click.Group):
    """Imports a command only when it is asked for."""

    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(MODULES)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        return _command(cmd_name) if cmd_name in MODULES else None

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        width = max(map(len, MODULES))
        for heading, names in SECTIONS.items():
            with formatter.section(heading):
                formatter.write_dl([(name.ljust(width), _command(name).get_short_help_str(100)) for name in names])


def _command(name: str) -> click.Command:
    command: click.Command = getattr(import_module(f"{__package__}.{MODULES[name]}"), name)
    return command


def is_a_command_line(words: list[str]) -> bool:
    """Such as `task list` or `answer 3 allow`, and not a task that merely begins with a command's name."""
    if len(words) < 2 or words[0] not in MODULES:
        return False
    return words[1] in getattr(_command(words[0]), "commands", ()) or words[1].isdecimal() or words[1].startswith("--")


@click.group(cls=Commands, context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100})
@click.version_option(__version__, message="swarm %(version)s")
def swarm() -> None:
    """Turn a task into a branch, with a signed record of how it was checked.

    \b
      swarm "Make expire() return the old items"  one change, on a new branch
      swarm parallel --goal "Add pagination"      a larger goal, in tasks
      swarm ci --patch fix.diff                   judge anybody's change
      swarm verify BUNDLE --signer KEY            check anybody's record

    New here? Try `swarm demo`, or `swarm gates` on your own edits.
    """


def main(arguments: list[str]) -> int:
    implied = bool(arguments) and arguments[0] not in (*MODULES, *OWN_OPTIONS)
    try:
        given = ["run", *arguments] if implied else arguments or ["run" if _is_on_a_terminal() else "--help"]
        return int(swarm.main(given, "swarm", standalone_mode=False, obj=IMPLIED if implied else None) or 0)
    except click.ClickException as error:
        return _fail(UsageError(error.format_message()), arguments)
    except (click.Abort, KeyboardInterrupt):
        return _fail(Cancelled(), arguments)
    except SwarmError as error:
        return _fail(error, arguments)
    except OSError as error:
        return _fail(SwarmError(_in_words(error)), arguments)
    except MemoryError:
        return _fail(SwarmError("Swarm ran out of memory. Give it more, or a smaller change."), arguments)
    except Exception as error:
        # Left to Python, the exit code would be 1, which says that the change was refused.
        sys.excepthook(type(error), error, error.__traceback__)
        return _fail(SwarmError(f"This is a fault in Swarm, and no verdict: {type(error).__name__}."), arguments)


def _in_words(error: OSError) -> str:
    import errno

    from swarm_orchestrator.base.directories import cache_directory, state_directory
    from swarm_orchestrator.system.disks import full_disk, is_full

    # A write that fails does not name its file.
    if error.errno == errno.ENOSPC and (place := error.filename or full_disk([state_directory(), cache_directory()])):
        return is_full(place)
    where = f" ({error.filename})" if error.filename else ""
    return f"{error.strerror or error}{where}. Put that right and run this again."


def _is_on_a_terminal() -> bool:
    return sys.stdin.isatty() and sys.stdout.isatty()


def _fail(error: SwarmError, arguments: list[str]) -> int:
    import json

    from swarm_orchestrator.cli.screen import reader_may_leave
    from swarm_verify import printable

    with reader_may_leave(sys.stderr):
        print("swarm:", printable(str(error), keep="\n"), file=sys.stderr, flush=True)
    if "--json" in arguments:
        print(json.dumps({"schema": "swarm.error/1", "error": str(error), "exitCode": error.exit_code}))
    return error.exit_code
