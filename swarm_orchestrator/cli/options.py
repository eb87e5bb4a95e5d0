"""Options that several commands share. One that is not passed is None, so that the config can speak."""

from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

import click

Command = TypeVar("Command", bound=Callable[..., Any])


def together(*options: Callable[[Any], Any]) -> Callable[[Command], Command]:
    def decorate(command: Command) -> Command:
        for option in reversed(options):
            command = option(command)
        return command

    return decorate


def _gates(_context: click.Context, _option: click.Parameter, given: tuple[str, ...]) -> dict[str, Any] | None:
    pairs = [each.partition("=")[::2] for each in given]
    if not all(name.strip() and command.strip() for name, command in pairs):
        raise click.BadParameter("write it as NAME=COMMAND.")
    return {name.strip(): {"command": command} for name, command in pairs} or None


def project_named(workspace: Path | None) -> str | None:
    """What `only_workspace_option` names, as the database knows it."""
    from swarm_orchestrator.operations.metering import project_of

    return project_of(str(workspace.resolve())) if workspace else None


only_workspace_option = click.option(
    "--workspace", type=click.Path(exists=True, path_type=Path), metavar="DIR", help="Only this repository."
)


def _verify(context: click.Context, option: click.Parameter, command: str | None) -> None:
    if command is not None:
        context.params.setdefault("verify", {})[str(option.name).removeprefix("verify_")] = command


def _yes(context: click.Context, _option: click.Parameter, is_given: bool) -> None:
    if is_given:
        context.params["yes"] = True


yes_option = click.option("--yes", is_flag=True, expose_value=False, callback=_yes, help="Never stop to ask.")
review_option = click.option("--review-model", metavar="PROVIDER:ID", help="Reviews the change once the gates pass.")
endpoint_option = click.option("--local-endpoint", metavar="URL", help="The server for a local: model.")
budget_options = together(
    click.option("--max-tokens", type=int, metavar="N", help="Tokens for the whole run. Default: 5,000,000."),
    click.option("--max-cost", type=float, metavar="USD", help="Dollars for the whole run."),
    click.option("--max-wall-minutes", type=float, metavar="N", help="Minutes for the workers. Default: 120."),
)
workspace_option = click.option(
    "--workspace", type=click.Path(path_type=Path), default=".", metavar="DIR", help="The repository. Default: here."
)
json_option = click.option("--json", "as_json", is_flag=True, help="Print one JSON document; progress goes to stderr.")
concurrency_option = click.option(
    "--concurrency", type=int, metavar="N", help="Workers at once. Default: 4, or 1 for a local model."
)
cluster_tls_option = click.option(
    "--cluster-tls", type=click.Path(resolve_path=True), metavar="DIR", help="Holds ca.pem, cert.pem and key.pem."
)
cluster_options = together(
    click.option("--cluster", metavar="ADDRESS", help="Run the gates on this cluster's workers."), cluster_tls_option
)

output_options = together(
    click.option("--bundle", type=Path, metavar="DIR", help="Where to write the bundle."),
    json_option,
    click.option("--isolation", type=click.Choice(["auto", "none"]), help="`none` runs code without a sandbox."),
)

gate_options = together(
    click.option("--strict", is_flag=True, default=None, help="Gaps need review."),
    click.option("--immutable", multiple=True, metavar="GLOB", help="Refuse any change to these paths."),
    click.option("--gate", "gates", multiple=True, metavar="NAME=CMD", callback=_gates, help="Add a gate of your own."),
    *(
        click.option(
            f"--verify-{name}", metavar="CMD", expose_value=False, callback=_verify, help=f"The {name} command."
        )
        for name in ("build", "test", "lint")
    ),
    click.option("--no-mutation", "mutation", flag_value=False, default=None, help="Do not mutate the added lines."),
    click.option("--python", metavar="PATH", help="The interpreter for the project's tests."),
    click.option("--allow-network", is_flag=True, default=None, help="Let sandboxed code use the network."),
    click.option("--allow-path", "allow_paths", multiple=True, metavar="PATH", help="Let it read this path."),
    click.option("--allow-env", multiple=True, metavar="NAME", help="Pass it this environment variable."),
    cluster_options,
)

judging_options = together(
    workspace_option,
    click.option("--base", default="HEAD", metavar="REF", help="The commit to start from. Default: HEAD."),
    click.option("--oracle", metavar="CMD", help="A check of the task: it must fail before the change and pass after."),
    click.option("--refactor", is_flag=True, default=None, help="The oracle must pass before the change too."),
    output_options,
    gate_options,
)

worker_options = together(
    click.option("--model", metavar="PROVIDER:ID", help="anthropic:, openai:, local:, or any litellm provider."),
    click.option("--auto-model", is_flag=True, default=None, help="Start cheap; move up when the gates say no."),
    click.option("--agent", metavar="NAME", help="claude, codex or gemini (with :MODEL if you like), or cmd:COMMAND."),
    endpoint_option,
    budget_options,
)

task_options = together(
    click.option("--include-dirty", is_flag=True, help="Start from your uncommitted edits too."),
    click.option("--include-prompts", is_flag=True, help="Put prompts and model text in the bundle."),
    review_option,
    click.option("--attempts", type=int, metavar="N", help="Rounds of work and gates. Default: 3."),
    yes_option,
)
work_options = together(worker_options, task_options)
