"""Can a change to a test file that has a process to itself affect tests elsewhere?"""

import re

from swarm_orchestrator.gates.candidate import FileChange
from swarm_orchestrator.gates.grammar.listing import tests_in

# The disk is shared with other processes, and under jest so are Node's own modules.
REACHING_OUT = re.compile(
    r"(?i:\b(fs|os|ioutil|file|command|child_process|write|append_?file|rename|copy|cp|rm|remove|unlink|symlink|spawn"
    r"|exec|fork|eval)(file|all)?(sync)?\b)|\b(defineProperty|assign|Reflect|TestMain)\b|(\.\w+|\])\s*=[^=>]"
)


def stays_in_its_process(change: FileChange) -> bool:
    sides = ((change.old_path, change.before), (change.path, change.after))
    holds_tests = all(tests_in(path, content) for path, content in sides if content is not None)
    lines = (*change.added_lines.values(), *change.removed_lines.values())
    return holds_tests and not any(map(REACHING_OUT.search, lines))
