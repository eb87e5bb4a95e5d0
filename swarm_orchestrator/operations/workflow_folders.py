"""Where workflows are kept. Listing them loads nothing that runs one."""

from collections.abc import Iterator
from importlib import resources
from pathlib import Path

from swarm_orchestrator.base.directories import config_directory

IN_A_REPOSITORY = ".swarm/workflows"


def workflow_files(root: Path | None) -> Iterator[tuple[str, Path]]:
    """Each with its origin, in the order in which a name is looked up."""
    folders = {
        "user": config_directory() / "workflows",
        "built-in": Path(str(resources.files("swarm_orchestrator.controller") / "workflows")),
        **({"repository": root / IN_A_REPOSITORY} if root else {}),
    }
    for origin, folder in folders.items():
        yield from ((origin, path) for path in sorted(folder.glob("*.toml")))
