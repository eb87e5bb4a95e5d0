"""`swarm key`."""

import click

from swarm_orchestrator.base.errors import UsageError
from swarm_orchestrator.cli.output import print_json


@click.group(invoke_without_command=True)
@click.option("--json", "as_json", is_flag=True, help="Print one JSON document.")
@click.pass_context
def key(context: click.Context, as_json: bool) -> None:
    """Show or export the key that signs your bundles."""
    if context.invoked_subcommand is None:
        context.invoke(show, as_json=as_json)


@key.command()
@click.option("--json", "as_json", is_flag=True, help="Print one JSON document.")
def show(as_json: bool) -> None:
    """Show the fingerprint, the public key, and where the private key is kept."""
    from swarm_orchestrator.evidence.keys import load_signing_key

    own = load_signing_key()
    facts = {"fingerprint": own.fingerprint, "publicKey": own.public_key, "source": own.source}
    if as_json:
        print_json({"schema": "swarm.key/1", **facts})
    else:
        click.echo(f"fingerprint  {own.fingerprint}\npublic key   {own.public_key}\nprivate key  {own.source}")


@key.command()
@click.option("--pem", is_flag=True, help="The public key as PEM, for cosign.")
@click.option("--private", is_flag=True, help="The private key, for a CI secret named SWARM_SIGNING_KEY.")
def export(pem: bool, private: bool) -> None:
    """Print the public key, in OpenSSH form unless asked otherwise."""
    from swarm_orchestrator.evidence.keys import load_signing_key

    if pem and private:
        raise UsageError("Choose --pem or --private, not both.")
    own = load_signing_key()
    click.echo((own.private_openssh if private else own.public_pem if pem else own.public_key).rstrip("\n"))
