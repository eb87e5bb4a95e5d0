"""`python -m benchmarks`: each command prints a Markdown table and stores its measurements as JSON."""

import json
import math
import os
import platform
import signal
import sys
import time
from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import Any, TypeVar

import click

from benchmarks import agreement, changes, goals, hook, mutation_testers, peer, product, scheduling, start_up, verdict
from benchmarks.changes import Change, Kind
from benchmarks.timing import CORES, BenchmarkError, busy_cores
from corpus.trees import CorpusError

T = TypeVar("T")
PROGRAM = click.Path(exists=True, dir_okay=False, executable=True, path_type=Path)
POSITIVE = click.FloatRange(min=0, min_open=True)
DEFAULT_CACHE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "swarm-benchmarks"
QUIET_CORES = 0.2


@dataclass(frozen=True)
class Session:
    """One command's run. A change that cannot be measured is reported, and the others go on."""

    cache: Path
    only: Sequence[str]
    swarm: Path
    problems: list[str] = field(default_factory=list)

    def each(self, chosen: Sequence[Change], doing: str, step: Callable[[Change], T]) -> list[tuple[Change, T]]:
        results = []
        for change in chosen:
            click.echo(f"{doing} {change.name}", err=True)
            try:
                results.append((change, step(change)))
            except (BenchmarkError, CorpusError) as error:
                click.echo(str(error), err=True)
                self.problems.append(f"Not measured: {change.name}. {error}")
        return results

    def prepared(self, kind: Kind) -> list[Change]:
        chosen = changes.select(kind, self.only, self.cache)
        return [change for change, _ in self.each(chosen, "Preparing", Change.prepare)]

    def settle(self, chosen: Sequence[Change]) -> float:
        """Warm Swarm's bytecode up, and say how many cores something else is using."""
        product.compile_bytecode(self.swarm)
        self.each(chosen[:1], "Warming up on", lambda change: product.judge(self.swarm, change, "--no-mutation"))
        return busy_cores()

    def finish(self, results: Sequence[tuple[object, Any]], report: Callable[[Any], str], busy: float = 0) -> None:
        measured = [each for _, each in results]
        notes = [f"Other work was using {busy:.1f} cores: do not trust these times."] * (busy > QUIET_CORES)
        name = f"{click.get_current_context().info_name}-{time.strftime('%Y%m%d-%H%M%S')}.json"
        path = self.cache / "results" / name
        path.parent.mkdir(parents=True, exist_ok=True)
        machine = {"cores": len(CORES), "busyCores": busy, "system": platform.platform(), "python": sys.version}
        document = {"machine": machine, "results": list(map(asdict, measured)), "problems": self.problems}
        path.write_text(json.dumps(document, indent=1))
        click.echo("\n\n".join([*([report(measured)] if measured else []), *notes, *dict.fromkeys(self.problems)]))
        click.echo(f"Stored {path}", err=True)
        sys.exit(bool(self.problems))


def _absolute(context: click.Context, parameter: click.Parameter, path: Path) -> Path:
    return path.absolute()


def shared_options(command: Callable[..., None]) -> Callable[..., None]:
    for option in (
        click.option(
            "--cache",
            type=click.Path(file_okay=False, resolve_path=True, path_type=Path),
            default=DEFAULT_CACHE,
            envvar="BENCHMARKS_CACHE",
            help="Where downloads, environments and results are kept. Also BENCHMARKS_CACHE.",
        ),
        click.option("--only", multiple=True, metavar="NAME", help="Only this project. May be repeated."),
        click.option(
            "--swarm",
            type=PROGRAM,
            default=Path(sys.executable).with_name("swarm"),
            callback=_absolute,
            help="The program to measure, in a virtual environment.",
        ),
    ):
        command = option(command)
    return command


@click.group()
def main() -> None:
    """Measure Swarm on real changes. Linux only. Exits 1 if a change could not be measured."""
    # Unwind, so that the command being timed ends too.
    signal.signal(signal.SIGTERM, signal.default_int_handler)


@main.command("prepare")
@shared_options
@click.option("--testers", is_flag=True, help="The mutation testers' environments too.")
def prepare_command(testers: bool, **shared: Any) -> None:
    """Download the changes and build their environments. The other commands do so as needed."""
    session = Session(**shared)
    chosen = session.prepared("change")
    if not session.only:
        session.prepared("uncommitted")
    if testers:
        session.each(chosen, "Installing the testers for", mutation_testers.prepare)
    sys.exit(bool(session.problems))


@main.command("verdict")
@shared_options
@click.option("--repeat", type=click.IntRange(min=1), default=1, help="Rounds for each change.")
def verdict_command(repeat: int, **shared: Any) -> None:
    """A cold `swarm ci` against one plain run of the suite."""
    session = Session(**shared)
    chosen = session.prepared("change")
    busy = session.settle(chosen)
    results = session.each(chosen, "Timing", lambda change: verdict.measure(change, session.swarm, repeat))
    session.finish(results, verdict.report, busy)


@main.command("mutation-testers")
@shared_options
@click.option("--factor", type=POSITIVE, default=5.5, help="Stop a tester at this many times Swarm's time.")
@click.option("--cap", type=POSITIVE, default=math.inf, metavar="SECONDS", help="Stop a tester after this long.")
@click.option("--minutes", type=POSITIVE, default=12, help="Stop the last testers sooner, to end in about this long.")
def testers_command(factor: float, cap: float, minutes: float, **shared: Any) -> None:
    """A cold `swarm ci` against mutmut, pytest-gremlins and cosmic-ray."""
    session = Session(**shared)
    installed = session.each(session.prepared("change"), "Installing the testers for", mutation_testers.prepare)
    chosen = [change for change, _ in installed]
    limits = mutation_testers.Limits(factor, cap, time.monotonic() + minutes * 60)
    busy = session.settle(chosen)
    judged = session.each(chosen, "Timing Swarm on", lambda change: product.judge(session.swarm, change))
    # Quickest first, so that as many changes as possible get the full factor.
    judged.sort(key=lambda pair: pair[1].seconds)
    waiting = {change.name: judgement for change, judgement in judged}
    results = session.each(
        [change for change, _ in judged],
        "Timing the testers on",
        lambda change: mutation_testers.measure(change, waiting.pop(change.name), limits, len(waiting)),
    )
    session.finish(results, mutation_testers.report, busy)


@main.command("peer")
@shared_options
@click.option("--peer", "program", type=PROGRAM, required=True, callback=_absolute, help="The peer's `swarm`.")
@click.option("--node", type=PROGRAM, required=True, callback=_absolute, help="The `node` to run it, 24 or later.")
@click.option("--repeat", type=click.IntRange(min=1), default=3, help="Rounds for each project.")
def peer_command(program: Path, node: Path, repeat: int, **shared: Any) -> None:
    """`swarm gates --no-mutation` against the TypeScript peer's `gates`."""
    session = Session(**shared)
    chosen = session.prepared("uncommitted")
    product.compile_bytecode(session.swarm)
    busy = busy_cores()
    results = session.each(chosen, "Timing", lambda change: peer.measure(change, session.swarm, program, node, repeat))
    session.finish(results, peer.report, busy)


@main.command("start-up")
@shared_options
@click.option("--peer", "program", type=PROGRAM, required=True, callback=_absolute, help="The peer's `swarm`.")
@click.option("--node", type=PROGRAM, required=True, callback=_absolute, help="The `node` to run it, 24 or later.")
@click.option("--repeat", type=click.IntRange(min=1), default=15, help="Rounds.")
def start_up_command(program: Path, node: Path, repeat: int, **shared: Any) -> None:
    """`swarm --help` and `swarm verify` against a bare interpreter and the TypeScript peer."""
    session = Session(**shared)
    chosen = session.prepared("uncommitted")[:1]
    busy = session.settle(chosen)
    results = session.each(
        chosen, "Timing", lambda change: start_up.measure(change, session.swarm, program, node, repeat)
    )
    session.finish(results, start_up.report, busy)


@main.command("hook")
@shared_options
@click.option("--repeat", type=click.IntRange(min=1), default=41, help="Rounds.")
def hook_command(repeat: int, **shared: Any) -> None:
    """The pre-tool hook against a bare interpreter, also with a million stored events."""
    session = Session(**shared)
    busy = session.settle([])
    session.finish([(None, hook.measure(session.swarm, repeat))], hook.report, busy)


@main.command("agreement")
@shared_options
@click.option("--most", type=click.IntRange(min=1), help="Check a fixed random sample of this many for each change.")
def agreement_command(most: int | None, **shared: Any) -> None:
    """Each decided mutant against one full run of the suite."""
    session = Session(**shared)
    chosen = session.prepared("change")
    results = session.each(chosen, "Checking", lambda change: agreement.measure(change, session.swarm, most))
    session.finish(results, agreement.report)


def _for_scripted_work(session: Session) -> list[Change]:
    """Warmed up off the clock and with a network, for Swarm to install the project's linters."""
    chosen = replace(session, only=["cachetools"]).prepared("uncommitted")
    session.settle(chosen)
    return chosen


@main.command("goals")
@shared_options
@click.option("--peer", "program", type=PROGRAM, required=True, callback=_absolute, help="The peer's `swarm`.")
@click.option("--node", type=PROGRAM, required=True, callback=_absolute, help="The `node` to run it, 24 or later.")
@click.option("--repeat", type=click.IntRange(min=1), default=1, help="Rounds.")
def goals_command(program: Path, node: Path, repeat: int, **shared: Any) -> None:
    """A task and a goal with an instant model, against the TypeScript peer."""
    session = Session(**shared)
    chosen, busy = _for_scripted_work(session), busy_cores()
    measure = partial(goals.against_the_peer, swarm=session.swarm, peer=program, node=node, repeat=repeat)
    session.finish(session.each(chosen, "Timing", measure), goals.peer_report, busy)


@main.command("workers")
@shared_options
@click.option("--latency", type=POSITIVE, default=4, metavar="SECONDS", help="For each model call.")
def workers_command(latency: float, **shared: Any) -> None:
    """Eight independent tasks on four workers against one."""
    session = Session(**shared)
    chosen, busy = _for_scripted_work(session), busy_cores()
    measure = partial(goals.side_by_side, swarm=session.swarm, latency=latency)
    session.finish(session.each(chosen, "Timing", measure), goals.workers_report, busy)


@main.command("scheduling")
@click.option("--tasks", type=click.IntRange(min=1), default=200, help="How many the plan has.")
def scheduling_command(tasks: int) -> None:
    """What scheduling a long plan costs for each task."""
    click.echo(scheduling.report(scheduling.measure(tasks)))


if __name__ == "__main__":
    try:
        main()
    except BenchmarkError as error:
        sys.exit(str(error))
