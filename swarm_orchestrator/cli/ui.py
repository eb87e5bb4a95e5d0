"""`swarm ui`."""

import os

import click

port_option = click.option(
    "--port", type=click.IntRange(0, 65535), metavar="N", help="Default: 7927, if it is free. 0 picks a free one."
)
no_open_option = click.option("--no-open", is_flag=True, help="Only print the address.")


@click.command()
@port_option
@no_open_option
def ui(port: int | None, no_open: bool) -> None:
    """Run your agents from one browser tab.

    It listens on loopback only, and prints its address with the token. Runs and terminals outlive it.
    """
    run_server(port, no_open)


def run_server(port: int | None, no_open: bool, is_sample: bool = False) -> None:
    from swarm_orchestrator.cli.browser import open_in_browser
    from swarm_orchestrator.web.server import serve

    # The sample replaces the environment, and the browser needs the user's own.
    env = dict(os.environ)

    def announce(address: str, for_one_use: str) -> None:
        click.echo(address)
        click.echo("Whoever has this address can act as you. Ctrl-C stops the server.", err=True)
        if not no_open:
            open_in_browser(for_one_use, env, waits=False)

    serve(port, announce, is_sample)
