"""`python -m benchmarks.scale`: how each interface's processor time grows with its input."""

import sys
import tempfile
from collections.abc import Mapping, Sequence
from pathlib import Path

import click

from benchmarks.product import compile_bytecode
from benchmarks.scale.meter import adopt_orphans
from benchmarks.scale.tours import SHAPES, Shape, Site
from benchmarks.tables import table
from benchmarks.timing import BenchmarkError, busy_cores
from corpus.trees import CorpusError, call

SMALL = 20
METHOD = """\
Seconds of processor time, user and system, of the command and every process that it starts. One run each, one at a
time. Growth is the large figure over the tenth's, so 10x is linear. The baseline is the first row."""


def _measure(shape: Shape, size: int, python: Path) -> dict[str, float]:
    click.echo(f"{size:,} {shape.unit}", err=True)
    with tempfile.TemporaryDirectory(prefix="benchmark-") as scratch:
        site = Site(Path(scratch).resolve(), shape.project(size), python)
        shape.tour(site, size)
    return site.seconds


def _table(unit: str, columns: Mapping[int, Mapping[str, float]]) -> str:
    *_, tenth, large = columns.values()
    baseline = next(iter(large.values()))
    rows = [
        (name, *(f"{each[name]:.2f}" for each in columns.values()), _times(took, tenth[name]), _times(took, baseline))
        for name, took in large.items()
    ]
    return table([unit.capitalize(), *(f"{size:,}" for size in columns), "Growth", "Baselines"], rows)


def _times(seconds: float, other: float) -> str:
    """A server's time is counted in ticks of 10 ms, so it may be nothing."""
    return f"{seconds / max(other, 0.01):.1f}x"


@click.command(help=__doc__)
@click.argument("names", nargs=-1, type=click.Choice(list(SHAPES)))
@click.option("--share", type=click.FloatRange(0.05), default=1.0, help="Scale the large inputs by this.")
def main(names: Sequence[str], share: float) -> None:
    adopt_orphans()
    programs, others = Path(sys.executable).parent, busy_cores()
    with tempfile.TemporaryDirectory(prefix="benchmark-") as scratch:
        python = Path(scratch, "bin/python")
        try:
            compile_bytecode(programs / "swarm")
            call(programs / "uv", "venv", "--python", sys.executable, scratch)
            call(programs / "uv", "pip", "install", "--compile-bytecode", "--python", python, "pytest")
            for shape in (SHAPES[name] for name in names or SHAPES):
                large = round(shape.large * share)
                columns = {size: _measure(shape, size, python) for size in (SMALL, large // 10, large)}
                click.echo(_table(shape.unit, columns) + "\n")
        except (BenchmarkError, CorpusError) as error:
            raise click.ClickException(str(error)) from None
    click.echo(f"{METHOD}\nOther work was using {others:.1f} cores at the start.")


if __name__ == "__main__":
    main()
