import pytest

from swarm_orchestrator.gates.grammar.inline_tests import split, with_tests_of
from swarm_orchestrator.gates.grammar.listing import locate
from swarm_orchestrator.gates.grammar.source import GrammarSource
from swarm_orchestrator.gates.grammar.syntax import parse
from swarm_orchestrator.gates.mutation.operators import mutated
from tests.grammar.changes import change

SOURCE = GrammarSource()
# A line that ends in `//+` holds a statement that runs.
SAMPLES = {
    "a.ts": """import { b } from "./b"; // é😀
const c = require("c");
interface Size { wide: number }
export const grow = (n: number, name: string): number => {
  let total: number;
  console.log(n + 1); //+
  total = name.trim() === "é" ? 1 : 2; //+
  if (n < 10 && b(n)) { //+
    total += n; //+
  } else if (c) throw new Error("big"); //+
  return [n].map((each) => //+
    each * total)[0]; //+
};
""",
    "a.go": """package a
import "log"
const limit = 10
func Grow(n int, name string) (int, error) {
	log.Printf("%d", n+1) //+
	total := len(name + "é") //+
	if m := n; m < 10 && ok(n) { //+
		total += n //+
	}
	return total * 2, nil //+
}
""",
    "a.rs": """use std::fmt;
const LIMIT: i32 = 10;
pub fn grow(n: i32) -> i32 {
    let mut total = 1; //+
    if n < 10 && ok(n) { //+
        total += n; //+
    }
    match n { //+
        0 => total, //+
        _ => total * 2, //+
    }
}
#[cfg(test)]
mod tests {
    #[test]
    fn grows() { assert_eq!(grow(1), 4); }
}
""",
    "A.java": """import java.util.List;
class A {
  static final int LIMIT = 10;
  int grow(int n, String name) {
    int total;
    total = (name + "é").length(); //+
    if (n < 10 && ok(n)) { //+
      total += n; //+
    }
    return total * 2; //+
  }
}
""",
}


def running(edit):
    return [each.line for each in SOURCE.added_statements(edit) if each.is_new and not each.declares]


@pytest.mark.parametrize("path", SAMPLES)
def test_statements_and_their_mutants(path):
    text = SAMPLES[path]
    edit = change(path, None, text)
    lines = running(edit)
    assert lines == [number for number, line in enumerate(text.split("\n"), 1) if line.endswith("//+")]
    mutants = list(SOURCE.mutants(edit, set(lines)))
    rewritten = {(edit.after[each.start : each.end].decode(), each.text) for each in mutants}
    assert {("<", "<="), ("&&", "||"), ("+=", "-="), ("*", "/")} <= rewritten
    assert ("+", "-") not in rewritten, "logging and the joining of text are left alone"
    assert {"delete a statement", "return a sentinel", "negate a condition"} <= {each.operator for each in mutants}
    emptied = SOURCE.emptied(path, edit.after, range(1, 6))
    assert all(emptied)
    for together in [*([each] for each in mutants), SOURCE.tripwires(edit, set(lines)), *emptied]:
        result = mutated(edit.after, together)
        assert not parse(path, result).errors, result
        assert result.count(b"\n") == text.count("\n")


def test_reformatted_and_moved_statements_are_not_new():
    before = "function f(a) {\n  const b = g(a, 'x')\n  return b\n}\n"
    after = 'function f(a) {\n  try {\n const b = g(\n a,\n "x",\n );\n return b + 1;\n  } finally {}\n}\n'
    assert running(change("a.js", before, after)) == [7]


def test_what_cannot_be_read_is_told_from_what_needs_no_test():
    assert SOURCE.added_statements(change("a.js", None, "function ( {{ )\n")) is None
    assert SOURCE.added_statements(change("a.rb", None, "puts 1\n")) is None
    for path in ("src/App.vue", "src/App.svelte", "src/main/groovy/A.groovy"):
        assert SOURCE.added_statements(change(path, None, "run()\n")) is None
    for path in ("examples/a.js", "vite.config.ts", "packages/a/vite.config.ts"):
        assert SOURCE.added_statements(change(path, None, "run()\n")) == []
    assert SOURCE.added_statements(change("src/database.config.ts", None, "run()\n"))
    assert SOURCE.added_statements(change("tools/a.go", None, "package tools\nfunc f() { run() }\n"))
    assert SOURCE.added_statements(change("tools/a.go", None, "package main\nfunc f() { run() }\n")) == []


def test_a_new_coverage_exclusion_is_reported_and_an_old_one_is_honoured():
    before = "/* c8 ignore start */\nold()\n/* c8 ignore stop */\n"
    after = before.replace("old()", "old()\nnewer()") + "/* istanbul ignore next */\nif (a) {\n  b()\n}\nc()\n"
    left_out, observations = SOURCE.exclusions([change("a.js", before, after)])
    assert sorted(line for _, line in left_out) == [3, 6, 7]
    assert [(each.kind, each.line) for each in observations] == [("coverage-exclusion", 5)]


def test_rust_gets_its_old_inline_tests_back():
    base = SAMPLES["a.rs"].encode()
    patched = base.replace(b"n < 10", b"n < 11").replace(b"grow(1), 4", b"4, 4")
    assert split(with_tests_of(patched, base)) == (split(patched)[0], split(base)[1])
    assert split(patched)[0] != split(base)[0] and split(patched)[1] != split(base)[1]


@pytest.mark.parametrize(
    ("path", "text", "names", "line"),
    [
        ("a.js", "describe('a', () => {\nit('x', f) })\ndescribe('b', () => {\nit('x', f) })", ["b", "x"], 4),
        ("a.ts", "it(`any ${a}`, f)\ntest.each([1])('adds %i', f)\nit('adds', f)", ["adds 1"], 2),
        ("a_test.go", 'package a\nfunc TestA(t *T) {\nt.Run("b c", f)\nt.Run(c.name, f) }', ["TestA", "b_c"], 3),
        ("a_test.go", 'package a\nfunc TestA(t *T) {\nt.Run("b c", f)\nt.Run(c.name, f) }', ["TestA", "row"], 4),
        ("a.rs", "mod a { #[test] fn x() {} }\nmod b { #[test] fn x() {} }", ["lib", "b", "x"], 2),
        ("A.java", "class A { void x() {}\n@ParameterizedTest void y(int a) {} }", ["A", "y(int)[2]"], 2),
    ],
)
def test_a_runners_row_is_placed(path, text, names, line):
    assert locate(path, text.encode(), names).line == line


@pytest.mark.parametrize(
    ("added", "is_confined"),
    [
        ("test('b', () => { const two = f(1); assert(two === 2) })", True),
        ("test('b', () => { fs.writeFileSync('src/a.js', '') })", False),
        ("path.join = () => ''", False),
    ],
)
def test_an_isolated_test_file_is_confined_unless_it_reaches_out(added, is_confined):
    old = "test('a', () => assert(f(1)))\n"
    edit = change("a.test.js", old, old + added)
    assert GrammarSource(lambda _: True).is_confined(edit) == is_confined
    assert not GrammarSource().is_confined(edit)
    assert not GrammarSource(lambda _: True).is_confined(change("test/help.js", None, "exports.one"))
