"""`swarm mcp`."""

from pathlib import Path

import click

from swarm_orchestrator.cli.options import workspace_option


@click.command()
@workspace_option
def mcp(workspace: Path) -> None:
    """Serve the board, the inbox and the gates to an agent, over MCP on stdio."""
    from swarm_orchestrator.mcp.server import serve

    serve(workspace)
