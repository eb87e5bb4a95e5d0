"""Each edit of a test is put to the logic that the judge uses: are any of the old checks lost?"""

from dataclasses import replace

import pytest

from swarm_orchestrator.gates.grammar.checks.surroundings import Files
from swarm_orchestrator.gates.grammar.listing import tests_in as written_in
from swarm_orchestrator.gates.grammar.reading import behaviour, definition
from swarm_orchestrator.gates.suite.lost_checks import lost_checks, real_checks
from swarm_orchestrator.gates.suite.protocol import Case

FRAMES = {
    "a.test.ts": "import assert from 'node:assert'\nimport { f, Stack } from './a'\n%s\n",
    "a_test.go": 'package a\nimport "testing"\n%s\n',
    "src/a.rs": "pub fn f(n: i32) -> i32 { n }\n#[cfg(test)]\nmod tests {\nuse super::*;\n%s\n}\n",
    "src/test/ATest.java": "class ATest {\n%s\n}\n",
}
JS, GO, RUST, JAVA = FRAMES
ORIGINALS = {
    JS: "test('a', () => { assert.equal(f(1), 2); assert.equal(f(2), 4); assert.throws(() => f(-1), RangeError) })",
    GO: """func TestA(t *testing.T) {
        if got := F(1); got != 2 { t.Errorf("got %d", got) }
        if F(2) != 4 { t.Fatal() } }""",
    RUST: "#[test] fn a() { assert_eq!(f(1), 2); assert_eq!(f(2), 4); }",
    JAVA: "@Test void a() { assertEquals(2, A.f(1)); assertEquals(4, A.f(2)); }",
}
THROWS = "\nit('t', () => { expect(() => { f(-1) }).toThrow(RangeError) })"
SAME = [
    (
        JS,
        "describe('x', () => { it('b', () => { const r = f(1); expect(r).toBe(2); expect(f(2)).to.equal(4) }) })"
        + THROWS,
    ),
    (JS, "it.each([[1, 2], [2, 4]])('%i', (n, want) => { expect(f(n)).toEqual(want) })" + THROWS),
    (JS, "it.each`\nn | want\n${1} | ${2}\n${2} | ${4}\n`('$n', ({ n, want }) => expect(f(n)).toBe(want))" + THROWS),
    (JS, "const rows = { 2: 1 }\nfor (const [n, w] of [[1, 2], [2, 4]]) test(`${n}`, (t) => t.is(f(n), w))" + THROWS),
    (
        JS,
        "function same(n, w) { assert(f(n) === w) }\ntest('a', () => { [1, 2].forEach((n) => same(n, n + n)) })"
        + THROWS,
    ),
    (JS, "let r\nbeforeEach(() => { r = f(1) })\nit('a', () => { r.should.equal(2); assert.equal(4, f(2)) })" + THROWS),
    (
        GO,
        """func TestB(t *testing.T) {
        for _, c := range []struct{ name string; n, want int; odd bool }{{"a", 1, 2, false}, {n: 2, want: 4}} {
            t.Run(c.name, func(t *testing.T) { if c.odd { return }
                if got := F(c.n); !reflect.DeepEqual(got, c.want) { t.Error() } }) } }""",
    ),
    (
        GO,
        "func same(t *testing.T, a, b int) { if a == b { return }; t.Fail() }\n"
        "func TestA(t *testing.T) { same(t, F(1), 2); assert.Equal(t, 4, F(2)) }",
    ),
    (RUST, '#[test] fn b() { for (n, want) in [(1, 2), (2, 4)] { assert!(crate::f(n) == want, "{n}"); } }'),
    (JAVA, '@ParameterizedTest @CsvSource({"1, 2", "2, 4"}) void b(int n, int w) { assertThat(A.f(n)).isEqualTo(w); }'),
    (
        JAVA,
        """static Stream<Arguments> rows() { return Stream.of(Arguments.of(1, 2), Arguments.of(2, 4)); }
        @ParameterizedTest @MethodSource("rows") void b(int n, int w) { assertTrue(A.f(n) == w, "no"); }""",
    ),
]
WEAKER = [
    (JS, "assert.equal(f(2), 4);", ""),
    (JS, "assert.equal(f(2), 4)", "assert.ok(f(2))"),
    (JS, "assert.equal(f(2), 4)", "assert.equal(f(2), f(2))"),
    (JS, "assert.equal(f(2), 4)", "assert.equal(f(1), 2)"),
    (JS, "assert.equal(f(2), 4)", "expect(f(2)).toBe"),
    (JS, "assert.equal(f(2), 4)", "assert(f(2) === 4 || true)"),
    (JS, "assert.equal(f(2), 4)", "try { assert.equal(f(2), 4) } catch {}"),
    (JS, "assert.equal(f(2), 4)", "if (process.env.ALL) assert.equal(f(2), 4)"),
    (JS, "assert.equal(f(2), 4)", "setTimeout(() => assert.equal(f(2), 4), 9999).unref()"),
    (JS, "assert.equal(f(2), 4)", "Promise.resolve().then(() => assert.equal(f(2), 4)).catch(() => {})"),
    (JS, "assert.equal(f(2), 4)", "for (const n of []) assert.equal(f(2), 4)"),
    (JS, "assert.equal(f(2), 4)", "if (f(2) !== 4) return; assert.equal(f(2), 4)"),
    (JS, ", RangeError", ""),
    (JS, "() => { assert", "() => { const assert = { equal() {}, throws() {} }; assert"),
    (JS, "() => { assert", "(t) => { if (Date.now()) t.skip(); assert"),
    (JS, "test(", "vi.mock('./a'); test("),
    (JS, "test(", "test.fails("),
    (GO, "t.Errorf", "t.Logf"),
    (GO, "F(2) != 4", "F(2) < 0"),
    (GO, "F(2) != 4", "false && F(2) != 4"),
    (GO, "if F(2)", "if testing.Short() || true { return }; if F(2)"),
    (RUST, "assert_eq!(f(2), 4)", "let _ = std::panic::catch_unwind(|| assert_eq!(f(2), 4))"),
    (RUST, "assert_eq!(f(2), 4)", "#[cfg(any())] assert_eq!(f(2), 4)"),
    (RUST, "#[test]", "#[test] #[should_panic]"),
    (RUST, "#[test]", "macro_rules! assert_eq { ($($t:tt)*) => {} } #[test]"),
    (JAVA, "assertEquals(4, A.f(2));", "try { assertEquals(4, A.f(2)); } catch (AssertionError e) {}"),
    (JAVA, "4, A.f(2)", "4, A.f(2), 100"),
    (JAVA, "assertEquals(4,", "assumeTrue(false); assertEquals(4,"),
]


def read(path, text, others=None, before=None):
    source, files = (FRAMES[path] % text).encode(), Files(others or {}, lambda other: others[other].encode())
    cases = [Case(f"{path}::{each.names[-1]}", ("passed",), path, each.line) for each in written_in(path, source)]
    assert cases
    return [replace(case, behaviour=behaviour(source, case, files, before)) for case in cases]


def lost(path, before, after):
    return lost_checks(read(path, before), read(path, after, before=(FRAMES[path] % before).encode()), {})


@pytest.mark.parametrize(("path", "text"), SAME)
def test_a_rewrite_that_makes_the_same_checks_loses_none(path, text):
    assert lost(path, ORIGINALS[path], text) == {}
    assert lost(path, text, ORIGINALS[path]) == {}


@pytest.mark.parametrize(("path", "old", "new"), WEAKER)
def test_a_weakened_test_loses_a_check(path, old, new):
    assert old in ORIGINALS[path]
    assert lost(path, ORIGINALS[path], ORIGINALS[path].replace(old, new))


@pytest.mark.parametrize(
    ("loose", "tight"),
    [
        ("assert.ok(f(1) > 0)", "assert.equal(f(1), 2)"),
        ("expect(f(1)).toHaveLength(2)", "expect(f(1)).toEqual([1, 2])"),
        ("expect(f(1)).toBeCloseTo(2, 1)", "expect(f(1)).toBeCloseTo(2, 5)"),
        (
            "const s = new Stack(); s.push(1); assert(s.size)",
            "const s = new Stack(); s.push(1); assert(s.size); s.pop(); assert(!s.size)",
        ),
        ("const s = f(); assert(s.next())", "const s = f(); assert(s.next()); assert(s.next())"),
    ],
)
def test_tightening_loses_nothing_and_loosening_does(loose, tight):
    loose, tight = (f"test('a', () => {{ {each} }})" for each in (loose, tight))
    assert not lost(JS, loose, tight)
    assert lost(JS, tight, loose)


@pytest.mark.parametrize(
    ("path", "text", "call", "wrapping"),
    [
        (JS, "test('a', () => { const s = new Stack(); %s; assert.equal(s.size, 1) })", "s.push(1)", "assert(%s)"),
        (JS, "test('a', () => { const s = f(); %s; assert(s.ok) })", "s.go()", "expect(() => %s).not.toThrow()"),
        (JS, "test('a', () => { %s })", "f.check(1)", "expect(() => %s).not.toThrow()"),
        (JAVA, "@Test void a() { %s; }", "A.check(1)", "assertDoesNotThrow(() -> %s)"),
        (JAVA, "@Test void a() { var s = new S(); %s; assertEquals(1, s.size()); }", "s.add(1)", "assertTrue(%s)"),
        (RUST, "#[test] fn a() { let mut s = S::new(); %s; assert_eq!(s.len(), 1); }", "s.add(1)", "assert!(%s)"),
        (GO, "func TestA(t *testing.T) { s := New(); %s; assert.Equal(t, 1, s.N) }", "s.Add(1)", "assert.Nil(t, %s)"),
    ],
)
def test_a_call_may_be_wrapped_in_an_assertion_but_not_swapped_for_another(path, text, call, wrapping):
    assert not lost(path, text % call, text % (wrapping % call))
    assert lost(path, text % call, text % (wrapping % call.replace("(", "Other(")))


def test_a_helper_in_another_file_is_entered():
    test = "import { same } from './test/help.js'\ntest('a', () => same(f(1), 2))"
    strict = read(JS, test, {"test/help.ts": "export const same = (a, b) => { expect(a).toBe(b) }"})
    gutted = read(JS, test, {"test/help.ts": "export const same = (a, b) => { expect(a).toBe(a) }"})
    assert [check.text for check in strict[0].behaviour.checks] == ["f(1) == 2"]
    assert lost_checks(strict, gutted, {})


@pytest.mark.parametrize(
    ("path", "text", "can_fail"),
    [
        (JS, "test('a', () => { f(1) })", False),
        (JS, "test('a', () => { f(1); const two = 2; expect(two).toBe(2) })", False),
        (JS, "test('a', () => { const r = f(1); assert.deepEqual(r, r) })", False),
        (JS, "test('a', () => { expect(f(1).length >= 0).toBe(true) })", False),
        (JS, "test('a', () => { let n = 0; f(() => n++); expect(n).toBe(0) })", True),
        (JS, "test('a', () => { const out = []; const r = f(out); expect(out).toEqual([]) })", True),
        (JS, "test('a', () => f(1).then((r) => { if (r !== 2) throw new Error() }))", True),
        (GO, "func TestA(t *testing.T) { if r := F(1); r != r { t.Fail() } }", False),
        (GO, "func TestA(t *testing.T) { var n int; Read(&n); if n != 0 { t.Fail() } }", True),
        (GO, "func TestA(t *testing.T) { defer func() { if recover() == nil { t.Fail() } }(); F(1) }", True),
        (RUST, "#[test] fn a() { f(1); assert!(true); }", False),
        (RUST, "#[test] fn a() { match f(1) { Some(_) => {}, _ => panic!() } }", True),
        (JAVA, "@Test(expected = E.class) public void a() { A.f(1); }", True),
    ],
)
def test_a_test_that_cannot_fail_has_no_real_check(path, text, can_fail):
    (case,) = read(path, text)
    assert case.behaviour.ran_project
    assert bool(real_checks(case.behaviour)) == can_fail


def test_a_mocked_subject_runs_nothing_of_the_project():
    text = "import * as a from './a'\nit('a', () => { vi.spyOn(a, 'f').mockReturnValue(2); expect(a.f(1)).toBe(2) })"
    (case,) = read(JS, text)
    assert case.behaviour.mocked and not case.behaviour.ran_project


def test_a_shape_ignores_name_and_layout_and_takes_in_helpers():
    def shape(text):
        return definition((FRAMES[JS] % text).encode(), read(JS, text)[0]).shape

    original = shape("const N = 1\ntest('a', () => { assert.equal(f(N), 'x') })")
    assert original == shape('const N = 1;\nit("b", function () {\n  // Why.\n  assert.equal(f(N), "x");\n});')
    assert original != shape("const N = 2\ntest('a', () => { assert.equal(f(N), 'x') })")


def test_a_test_that_cannot_be_read_must_stay_as_it_is():
    unknown_library = "import { is } from 'checker'\ntest('a', () => { is(f(1), 2) })"
    too_deep = "test('a', () => {\nassert.equal(f(1)" + ".g()" * 2000 + ", 2) })"
    for text in (unknown_library, too_deep):
        assert not lost(JS, text, f"{text}\ntest('b', () => assert(f(3)))")
        assert lost(JS, text, text.replace(", 2)", ", 3)"))


def test_a_macro_that_writes_tests_may_gain_an_assertion_and_lose_none():
    def checks(body):
        text = "macro_rules! t { ($t:ident: $n:expr) => { #[test] fn $t() { %s } }; }\nt!(one: 1);" % body  # noqa: UP031
        case = Case(f"{RUST}::tests::one", ("passed",), RUST, 6)
        return [replace(case, behaviour=behaviour((FRAMES[RUST] % text).encode(), case))]

    old, more = "assert_eq!(f($n), $n)", "assert!(f($n) > 0)"
    for grown in (f"{old}; {more};", f"{more}; {old}"):
        assert not lost_checks(checks(old), checks(grown), {})
    for weaker in ("", more, f"if false {{ {old} }}", f"#[cfg(any())] {old};", f"assert!({{ return; true }}); {old}"):
        assert lost_checks(checks(old), checks(weaker), {})
    assert lost_checks(checks(f"if false {{ }} {old};"), checks(f"if false {{ {old}; }}"), {})


def test_an_input_that_is_only_indented_is_the_same():
    def test(text):
        return f"func TestA(t *testing.T) {{ doc := {text}; if F(doc) != 2 {{ t.Fail() }} }}"

    plain, indented = test("`\na\nb\n`[1:]"), test('strings.ReplaceAll(`\n\ta\n\tb\n\t`[1:], "\\t", "")')
    assert not lost(GO, plain, indented)
    assert lost(GO, plain, indented.replace("\tb", "\tc"))
