"""Managed terminals."""

from swarm_orchestrator.operations import terminals
from swarm_orchestrator.web.calls import Done, Folder, operation


@operation("GET", "/terminals")
def list_terminals() -> list[terminals.TerminalInfo]:
    """Oldest first. To type into one, open a WebSocket at /api/terminals/{name}/socket."""
    return terminals.listed()


@operation("POST", "/terminals")
def start_terminal(command: str, directory: Folder, name: str | None = None) -> Done:
    """Start an agent CLI, or any command, in a terminal that outlives the server."""
    started = terminals.start(command, directory, name)
    return Done(f"Started {started.name}.", f"/terminals/{started.name}")


@operation("POST", "/terminal-groups")
def start_group(group: str, directory: Folder) -> Done:
    """Start the members of a group in your config."""
    return Done(f"Running: {', '.join(each.name for each in terminals.start_group(group, directory))}.", "/terminals")


@operation("POST", "/terminals/{name}/send")
def send_to_terminal(name: str, text: str = "", enter: bool = True) -> Done:
    """Paste text, and press Enter."""
    terminals.send(name, text, enter)
    return Done(f"Typed into {name}.")


@operation("POST", "/terminals/{name}/stop")
def stop_terminal(name: str) -> Done:
    """End it, as closing its window would."""
    return Done(f"Stopped {terminals.stop(name).name}.")


@operation("POST", "/terminals/{name}/forget")
def forget_terminal(name: str) -> Done:
    """Take one that has ended off the list."""
    terminals.forget(name)
    return Done(f"Removed {name}.", "/terminals")
