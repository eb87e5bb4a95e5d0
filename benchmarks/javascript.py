"""`python -m benchmarks.javascript`: mutants decided a second, by Swarm and by the TypeScript peer."""

import json
import sys
import tarfile
import tempfile
from collections.abc import Sequence
from dataclasses import astuple, dataclass
from pathlib import Path
from statistics import median
from typing import Any

import click

from benchmarks.product import DECIDED, compile_bytecode
from benchmarks.tables import table, targets
from benchmarks.timing import (
    LONGEST_RUN_SECONDS,
    BenchmarkError,
    Command,
    Timed,
    busy_cores,
    cleared_environment,
    offline,
    timed,
)
from corpus.trees import CorpusError, Tree, call, create_repository, diff, is_test

PROGRAM = click.Path(exists=True, dir_okay=False, executable=True, path_type=Path)
RELEASES = ("light-my-request", "6.6.0", "6.8.0")
# On the older source, a test of the newer release never ends, and each product would wait minutes for it.
SUITE = "node --test --test-timeout=2000 --test-force-exit"
LONGEST_SUITE_SECONDS = 60
LEAST_RATIO = 2
PEER, WITH_ORACLE, ALONE = "Peer, `ci --oracle`", "Swarm, `ci --oracle`", "Swarm, `ci`"
METHOD = f"""\
The base is the newer release with the older one's source, and the patch is the difference. Its only script is
`{SUITE}`.
That is also the oracle: the peer mutates only under an oracle, at most six times, and runs it for each.
Both get the same installed dependencies, the same Node, a new HOME and no network. A mutant that both
the suite and the oracle decide counts once. Seconds are medians over rounds, and cover the whole command, except in
the last two rows: Swarm's is what `--no-mutation` saves, and the peer's is one run of the oracle, the least that a
mutant can cost it."""


@dataclass(frozen=True)
class Rate:
    mutants: float
    seconds: float
    cpu_seconds: float

    @property
    def per_second(self) -> float:
        return self.mutants / self.seconds


def _release(name: str, version: str, directory: Path) -> Tree:
    archive = directory / call("npm", "pack", "--silent", f"{name}@{version}", cwd=directory).decode().strip()
    with tarfile.open(archive) as files:
        members = ((each.name.partition("/")[2], files.extractfile(each)) for each in files)
        return {path: content.read() for path, content in members if content}


def prepare(directory: Path, name: str, old: str, new: str) -> None:
    def is_source(path: str) -> bool:
        return path.endswith(".js") and not is_test(path) and ("/" not in path or path.startswith(("lib/", "src/")))

    before, after = (_release(name, version, directory) for version in (old, new))
    shared = {path: content for path, content in after.items() if is_test(path)}
    declared, tests = json.loads(after["package.json"]), b"".join(shared.values()).decode(errors="replace")
    used = {
        each: wanted for each, wanted in declared["devDependencies"].items() if f"'{each}" in tests.replace('"', "'")
    }
    manifest = json.dumps(declared | {"scripts": {"test": SUITE}, "devDependencies": used}, indent=2)
    # Tests read files such as the licence.
    shared |= {path: content for path, content in after.items() if "/" not in path and not path.endswith(".js")}
    shared |= {"package.json": manifest.encode(), ".gitignore": b"node_modules\n"}
    base, head = (
        shared | {path: content for path, content in side.items() if is_source(path) and "config.js" not in path}
        for side in (before, after)
    )
    create_repository(directory / "base", base)
    (directory / "patch.diff").write_bytes(diff(directory / "base", base, head))
    call("npm", "install", "--ignore-scripts", "--no-package-lock", "--no-audit", cwd=directory / "base")


def _run(
    directory: Path, node: Path, command: Command, limit: float = LONGEST_RUN_SECONDS
) -> tuple[Timed, list[dict[str, Any]]]:
    """With the JSON objects that it printed, or that Swarm journalled."""
    with tempfile.TemporaryDirectory(prefix="benchmark-") as name:
        home = Path(name, "home")
        environment = cleared_environment(home, node.parent)
        # The peer's checkout lies under HOME, and finds its dependencies above itself.
        (home / "node_modules").symlink_to(directory / "base/node_modules")
        confinement = offline(Path("/tmp"), Path(name), directory, holds_a_sandbox=True)
        run = timed([*confinement, *command], directory / "base", environment, limit)
        if run.code is None:
            raise BenchmarkError(f"`{' '.join(map(str, command))}` did not end in {limit:g} s. Try other --releases.")
        journals = [path.read_text() for path in home.glob(".local/state/swarm/runs/*/bundle/journal.jsonl")]
    lines = (journals[0] if journals else run.stdout).splitlines()
    return run, [json.loads(line) for line in lines if line.startswith('{"')]


def _swarm(directory: Path, node: Path, swarm: Path, *options: str) -> Rate:
    run, events = _run(directory, node, [swarm, "ci", "--json", "--patch", directory / "patch.diff", *options])
    mutations = [each for event in events for each in event.get("oracle", event).get("mutations", ())]
    decided = {(each["path"], each["line"], each["diff"]) for each in mutations if each["outcome"] in DECIDED}
    if not decided and "--no-mutation" not in options:
        raise BenchmarkError(f"Swarm decided no mutant: {run.last_words}")
    if "--oracle" in options and not any(event.get("oracle", {}).get("mutations") for event in events):
        raise BenchmarkError(f"Swarm tried no mutant under the oracle: {run.last_words}")
    return Rate(len(decided), run.seconds, run.cpu_seconds)


def _peer(directory: Path, node: Path, peer: Path) -> Rate:
    run, printed = _run(directory, node, [peer, "ci", "--json", "--patch", directory / "patch.diff", "--oracle", SUITE])
    decided = [each for result in printed for each in result.get("bondedMutants", ())]
    if not decided:
        answers = [{key: each.get(key) for key in ("task", "oracleReach", "checks")} for each in printed]
        raise BenchmarkError(f"The peer decided no mutant: {str(answers or run.last_words)[:2000]}")
    return Rate(len(decided), run.seconds, run.cpu_seconds)


def _round(directory: Path, node: Path, swarm: Path, peer: Path) -> dict[str, Rate]:
    # A suite that hangs on the base would time each product's patience, and not its mutants.
    _run(directory, node, SUITE.split(), LONGEST_SUITE_SECONDS)
    rates = {PEER: _peer(directory, node, peer), WITH_ORACLE: _swarm(directory, node, swarm, "--oracle", SUITE)}
    alone, unmutated = _swarm(directory, node, swarm), _swarm(directory, node, swarm, "--no-mutation")
    call("git", "apply", directory / "patch.diff", cwd=directory / "base")
    oracle, _ = _run(directory, node, SUITE.split())
    call("git", "apply", "--reverse", directory / "patch.diff", cwd=directory / "base")
    return rates | {
        ALONE: alone,
        "Peer, mutation alone": Rate(1, oracle.seconds, oracle.cpu_seconds),
        "Swarm, mutation alone": Rate(
            alone.mutants, alone.seconds - unmutated.seconds, alone.cpu_seconds - unmutated.cpu_seconds
        ),
    }


def report(rounds: Sequence[dict[str, Rate]]) -> str:
    rates = {
        name: Rate(*map(median, zip(*(astuple(each[name]) for each in rounds), strict=True))) for name in rounds[0]
    }
    rows = [
        (name, f"{each.mutants:g}", f"{each.seconds:.2f}", f"{each.cpu_seconds:.2f}", f"{each.per_second:.2f}")
        for name, each in rates.items()
    ]
    pairs = {WITH_ORACLE: PEER, ALONE: PEER, "Swarm, mutation alone": "Peer, mutation alone"}
    ratios = {ours: rates[ours].per_second / rates[theirs].per_second for ours, theirs in pairs.items()}
    met = [(name, f"at least {LEAST_RATIO}x", f"{ratio:.2f}x", ratio >= LEAST_RATIO) for name, ratio in ratios.items()]
    return "\n\n".join(
        [table(["Command", "Mutants decided", "Seconds", "CPU s", "A second"], rows), METHOD, targets(met)]
    )


@click.command()
@click.option("--peer", type=PROGRAM, required=True, help="The peer's `swarm`.")
@click.option("--node", type=PROGRAM, required=True, help="The `node` for both, 24 or later.")
@click.option(
    "--releases", nargs=3, default=RELEASES, metavar="NAME OLD NEW", help="An npm package that ships its tests."
)
@click.option("--repeat", type=click.IntRange(min=1), default=3, help="Rounds.")
def main(peer: Path, node: Path, releases: tuple[str, str, str], repeat: int) -> None:
    """Mutants decided a second on a real JavaScript change, side by side with the TypeScript peer. Linux only."""
    swarm = Path(sys.executable).with_name("swarm")
    with tempfile.TemporaryDirectory(prefix="benchmark-") as name:
        try:
            prepare(Path(name), *releases)
            compile_bytecode(swarm)
            busy = busy_cores()
            rounds = [_round(Path(name), node.absolute(), swarm, peer.absolute()) for _ in range(repeat)]
        except (BenchmarkError, CorpusError) as error:
            sys.exit(str(error))
    click.echo("{} {} to {}".format(*releases) + f", with {busy:.1f} cores busy beforehand\n\n{report(rounds)}")


if __name__ == "__main__":
    main()
