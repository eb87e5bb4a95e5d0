"""`swarm ci` and `swarm gates`."""

import sys
from pathlib import Path
from typing import Any, BinaryIO

import click

from swarm_orchestrator.base.errors import UsageError
from swarm_orchestrator.cli.options import budget_options, endpoint_option, judging_options, review_option


@click.command()
@click.option(
    "--patch",
    "given",
    type=click.File("rb"),
    multiple=True,
    metavar="FILE",
    help="The change as a patch, or - for stdin. Repeat it to judge several.",
)
@click.option(
    "--patches",
    type=click.Path(exists=True, file_okay=False, path_type=Path),
    metavar="DIR",
    help="Judge each .diff and .patch file here.",
)
@click.option(
    "--jobs",
    type=click.IntRange(1, 256),
    metavar="N",
    help="Patches at once. Default: 1, or all that a cluster can take.",
)
@click.option("--head", metavar="REF", help="The change as a commit, merged into the base.")
@click.option("--pr", metavar="NUMBER", help="The change as a pull request, through gh or glab.")
@click.option(
    "--fetch", "remote", metavar="REMOTE", help="Fetch --base and --head from here, down to their merge base."
)
@review_option
@endpoint_option
@budget_options
@judging_options
def ci(
    given: tuple[BinaryIO, ...],
    patches: Path | None,
    jobs: int | None,
    head: str | None,
    pr: str | None,
    remote: str | None,
    as_json: bool,
    **flags: Any,
) -> int:
    """Judge anybody's change in a fresh checkout. No model, unless you ask for a review."""
    patch = next(iter(given), None)
    if sum(each is not None for each in (patch, patches, head, pr)) != 1:
        raise UsageError(
            "Name the change with either --patch FILE or --head REF, or with --pr NUMBER or --patches DIR."
        )
    has_base = click.get_current_context().get_parameter_source("base") != click.core.ParameterSource.DEFAULT
    if remote is not None and not (head and has_base):
        raise UsageError("--fetch needs --base and --head, each a branch of the remote or a full commit id.")
    if patches or len(given) > 1:
        from swarm_orchestrator.cli.batch import judge_several
        from swarm_orchestrator.operations.batch import patches_in

        if sys.stdin.buffer in given:
            raise UsageError("Only a single patch can come from stdin. Save each of several to a file.")
        files = patches_in(patches) if patches else [Path(each.name) for each in given]
        return judge_several(files, jobs, as_json, flags)
    if pr is not None:
        from swarm_orchestrator.operations.pull_requests import fetch_pull_request

        target, head = fetch_pull_request(pr, flags["workspace"])
        flags["base"] = flags["base"] if has_base else target
    elif remote and head:
        from swarm_orchestrator.system.remotes import fetch_change
        from swarm_orchestrator.system.repository import Repository

        flags["base"], head = fetch_change(Repository.discover(flags["workspace"]), remote, flags["base"], head)

    from swarm_orchestrator.cli.terminal import show_result, watched
    from swarm_orchestrator.operations.judge import judge_head, judge_patch
    from swarm_orchestrator.system.patches import MAX_PATCH_BYTES

    # Read first: while Ctrl-C is wired to the run, it would not end a wait for stdin.
    data = patch.read(MAX_PATCH_BYTES + 1) if patch else b""
    with watched(flags) as request:
        result = judge_patch(request, data) if patch else judge_head(request, head or "")
    return show_result(result, as_json)


@click.command()
@click.option("--staged", is_flag=True, help="Judge only what is staged, as a commit hook should.")
@judging_options
def gates(staged: bool, as_json: bool, **flags: Any) -> int:
    """Judge your working tree, untracked files included. No model."""
    from swarm_orchestrator.cli.terminal import show_result, watched
    from swarm_orchestrator.operations.judge import judge_working_tree

    with watched(flags) as request:
        result = judge_working_tree(request, staged)
    return show_result(result, as_json)
