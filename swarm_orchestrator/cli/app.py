"""The command group, and the one place where an error becomes a sentence and an exit code."""

import sys
from importlib import import_module

import click

from swarm_orchestrator import __version__
from swarm_orchestrator.base.errors import Cancelled, SwarmError, UsageError
from swarm_orchestrator.cli.output import reader_may_leave

OWN_OPTIONS = ("-h", "--help", "--version")
IMPLIED = object()
"""Marks a run that the user did not ask for by name."""

# Under each heading of the help: a command, the module of this package that defines it under that name, and the
# first sentence of its own help, so that listing the commands imports none.
SECTIONS = {
    "Main commands": {
        "run": ("run", "Make one change on a new branch."),
        "parallel": ("parallel", "Deliver a goal of several parts as one branch, a commit for each task."),
        "ci": ("judge", "Judge anybody's change in a fresh checkout."),
        "verify": ("bundles", "Check a bundle, who signed it, and its verdict."),
    },
    "Judge and review": {
        "gates": ("judge", "Judge your working tree, untracked files included."),
        "review": ("bundles", "Verify a bundle, then open its review page."),
        "approve": ("bundles", "Approve or reject a needs-review result, with your SSH key."),
        "report": ("report", "Report on spend, gates and outcomes, or print a result for CI."),
        "pr": ("pull_request", "Push a run's branch, and open a pull request."),
        "replay": ("replay", "Judge each of the last N commits (20) against its parent."),
        "cluster": ("cluster", "Run the scheduler or a worker that --cluster sends jobs to."),
    },
    "Plans and runs": {
        "plan": ("parallel", "Write a plan for a goal, for you to edit and run with `swarm parallel --plan`."),
        "workflow": ("workflow", "List or show workflows."),
        "trial": ("trial", "Give one task to several models or agents at once, and compare them."),
        "resume": ("runs", "Go on with a run that was interrupted: by default, the latest one here."),
        "revise": ("revise", "Rework a finished run as you say: by default, the latest one here."),
        "apply": ("revise", "Bring an accepted run into your checkout, keeping your own edits."),
        "runs": ("runs", "List, show, steer, stop or clear away runs."),
    },
    "Fleet": {
        "ui": ("ui", "Run your agents from one browser tab."),
        "agent": ("agent", "Run agent CLIs and other commands in terminals that outlive yours."),
        "watch": ("watch", "Run the watchers without the UI: stalls, crashes, leases, memory, schedules and notices."),
        "lead": ("watch", "Ask the lead agent now."),
    },
    "Spend and activity": {
        "status": ("status", "Every agent and run: who needs you, and what they cost."),
        "log": ("log", "What agents, runs and people have done, across repositories."),
        "budget": ("status", "Your daily and weekly budgets, and what is left of them."),
        "statusline": ("status", "One line for a status bar: spend, budget, and who is waiting."),
    },
    "Board and inbox": {
        "task": ("task", "Keep a board of tasks that you, your agents and Swarm's runs take from."),
        "inbox": ("inbox", "See the requests that wait for you, and your new messages."),
        "answer": ("inbox", "Answer a request, or several at once: swarm answer 3,4 allow."),
        "send": ("inbox", "Write to an agent, to person, to task:ID for its holder, or to all."),
        "search": ("inbox", "Find words in tasks, handoffs, incidents and past results."),
        "proc": ("proc", "Run a dev server on a port of its own, and stop it by its id."),
        "mcp": ("mcp", "Serve the board, the inbox and the gates to an agent, over MCP on stdio."),
        "state": ("state", "Back up, restore or prune Swarm's database."),
    },
    "Guard agents": {
        "hooks": ("hooks", "Put Claude Code, Codex and Gemini CLI under the rules and gates."),
        "rules": ("rules", "See and change what agents may do, and what was stopped."),
        "hook": ("hooks", "Answer one hook call from stdin."),
    },
    "Set up": {
        "demo": ("demo", "Watch a scripted worker cheat, get turned back, and then fix a bug."),
        "init": ("setup", "Write a short swarm.toml for this repository."),
        "doctor": ("setup", "Check this machine and repository, and say what to fix."),
        "key": ("key", "Show or export the key that signs your bundles."),
        "completion": ("setup", "Print the script that completes commands in a shell."),
    },
}
MODULES = {name: module for section in SECTIONS.values() for name, (module, _) in section.items()}


class Commands(click.Group):
    """Imports a command only when it is asked for."""

    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(MODULES)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        return _command(cmd_name) if cmd_name in MODULES else None

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        width = max(map(len, MODULES))
        for heading, section in SECTIONS.items():
            with formatter.section(heading):
                formatter.write_dl([(name.ljust(width), summary) for name, (_, summary) in section.items()])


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

    from swarm_verify import printable

    with reader_may_leave(sys.stderr):
        print("swarm:", printable(str(error), keep="\n"), file=sys.stderr, flush=True)
    if "--json" in arguments:
        print(json.dumps({"schema": "swarm.error/1", "error": str(error), "exitCode": error.exit_code}))
    return error.exit_code
