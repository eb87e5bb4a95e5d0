"""Is a changed file source, a test, or the runner's configuration?"""

import re

CODE = re.compile(r"\.([cm]?[jt]sx?|vue|svelte|astro)$")
TEST = re.compile(
    r"(^|/)(tests?|specs?|e2e|__tests?__|__mocks__|__snapshots__|__fixtures__|test-d|testdata)/|\.snap$"
    r"|([._-](test|spec)(-d)?|(^|/)(setupTests|(jest|vitest)[.-]setup|test[_-]?([Uu]til|[Hh]elper)s?))\.[cm]?[jt]sx?$"
    # Among the source, these names are as likely to be the product's.
    r"|^(?!(.*/)?(src|lib)/)(.*/)?(tests?|test-[^/]*)\.[cm]?[jt]sx?$"
)
TEST_SUFFIX = re.compile(r"[._-](test|spec)\.[cm]?[jt]sx?$")
RUNNER_CONFIG = re.compile(
    r"(^|/)((jest|vitest|vite|ava)[.\w-]*\.(config|workspace|projects)[.\w-]*|\.(mocharc[.\w]*|taprc)|mocha\.opts)$"
    # A compiler's plug-in can rewrite the tests.
    r"|(^|/)(node_modules(/|$)|(\.babelrc[.\w]*|babel\.config\.\w+|\.swcrc)$)"
)
RUNNER_KEYS = ("jest", "mocha", "ava", "tap", "babel")
ALIAS_OF_A_JUDGE = re.compile(r'"(node:)?(assert|test|vitest|chai|expect|@jest/globals)(/[^"]*)?"\s*:\s*\[')


def is_code_file(path: str) -> bool:
    return CODE.search(path) is not None


def is_test(path: str) -> bool:
    return TEST.search(path) is not None
