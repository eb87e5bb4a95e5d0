"""Source in any of the languages, as reach and mutation need it."""

from collections.abc import Callable, Iterable, Iterator, Sequence

from swarm_orchestrator.gates.candidate import FileChange
from swarm_orchestrator.gates.file_kinds import needs_tests
from swarm_orchestrator.gates.grammar.confinement import stays_in_its_process
from swarm_orchestrator.gates.grammar.exclusions import excluded
from swarm_orchestrator.gates.grammar.mutants import WAYS, Mutator
from swarm_orchestrator.gates.grammar.statements import Placed, added_statements
from swarm_orchestrator.gates.grammar.syntax import line_of, parse, walk
from swarm_orchestrator.gates.measurement import Observation
from swarm_orchestrator.gates.mutation.operators import Mutant
from swarm_orchestrator.gates.suite.source import Statement, coverage_exclusion


class GrammarSource:
    can_fork = True
    """Mutants take turns in one checkout, where only the changed file is built again."""

    def __init__(self, is_isolated: Callable[[str], bool] = lambda _: False) -> None:
        """`is_isolated` is the runner's."""
        self._is_isolated = is_isolated

    def added_statements(self, change: FileChange) -> Sequence[Statement] | None:
        if not needs_tests(change.path, change.after):
            return []
        placed = added_statements(change)
        if placed is None:
            return None
        lines = (change.after or b"").split(b"\n")
        # Coverage knows lines, so one statement speaks for each: one that runs and is new, if there is any.
        by_line = {each.line: each for each in sorted(placed, key=lambda each: (not each.declares, each.is_new))}
        return [
            Statement(
                change.path, line, lines[line - 1].decode(errors="replace").strip()[:160], each.declares, each.is_new
            )
            for line, each in sorted(by_line.items())
        ]

    def exclusions(self, changes: Sequence[FileChange]) -> tuple[set[tuple[str, int]], list[Observation]]:
        left_out, observations = set(), []
        for change in changes:
            tree = parse(change.path, change.after) if change.added_lines else None
            kept = {text.strip() for text in change.removed_lines.values()}
            for line, covered in excluded(tree) if tree else ():
                hidden = {each.place for each in self.added_statements(change) or () if each.line in covered}
                left_out |= hidden
                text = change.added_lines.get(line, "").strip()
                if hidden and text and text not in kept:
                    observations.append(coverage_exclusion(change.path, line, text))
        return left_out, observations

    def _placed(self, change: FileChange, lines: set[int]) -> Iterator[tuple[Mutator, Placed]]:
        if mutator := _mutator(change.path, change.after):
            yield from ((mutator, each) for each in added_statements(change) or () if each.line in lines)

    def mutants(self, change: FileChange, lines: set[int]) -> Iterable[Mutant]:
        added = set(change.added_lines)
        return [mutant for mutator, each in self._placed(change, lines) for mutant in mutator.mutants(each, added)]

    def tripwires(self, change: FileChange, lines: set[int]) -> list[Mutant]:
        wires = [mutant for mutator, each in self._placed(change, lines) for mutant in mutator.tripwire(each)]
        # They are written together, and one inside another would never be reached.
        return [each for each in wires if not any(other.start < each.start < other.end for other in wires)]

    def emptied(self, path: str, content: bytes, lines: Iterable[int]) -> list[list[Mutant]]:
        mutator, wanted = _mutator(path, content), set(lines)
        if mutator is None:
            return [[] for _ in WAYS]
        functions = (each for each in walk(mutator.tree.root) if each.kind() in mutator.tree.language.functions)
        outermost = {line_of(each): each for each in reversed(list(functions)) if line_of(each) in wanted}.values()
        return [[mutant for each in outermost for mutant in mutator.returning(each, way)] for way in WAYS]

    def is_confined(self, change: FileChange) -> bool:
        return all(map(self._is_isolated, change.paths)) and stays_in_its_process(change)


def _mutator(path: str, content: bytes | None) -> Mutator | None:
    """Byte offsets follow the parser's only in UTF-8."""
    tree = parse(path, content)
    return Mutator(path, tree) if tree and tree.text.encode() == content else None
