"""From an action to a decision. Hooks, workers and dry runs all come here."""

from collections.abc import Iterator, Sequence

from swarm_orchestrator.rules import profiles
from swarm_orchestrator.rules.builtin import RULES, credentials, download, files, git, guard, infrastructure, neighbours
from swarm_orchestrator.rules.custom import CustomRule
from swarm_orchestrator.rules.settings import RuleSettings
from swarm_orchestrator.rules.shell.calls import UNKNOWN, Call
from swarm_orchestrator.rules.shell.reading import calls_in
from swarm_orchestrator.rules.shell.syntax import TooDeep
from swarm_orchestrator.rules.shell.touches import Touch, touches_of
from swarm_orchestrator.rules.terms import Action, Decision, Hit, Place, covers

CALL_CHECKS = tuple(each.check_call for each in (git, files, infrastructure, download, credentials, neighbours, guard))
TOUCH_CHECKS = tuple(each.check_touch for each in (files, credentials, neighbours, guard, git))
MAX_COMMAND, MAX_PATH = 1_000_000, 4096
PROFILE_REASONS = {
    "no-edit": "This session may run things, but not change files. Say what you would change.",
    "read-only": "This session may only read. Say what you would do.",
}


def decide(action: Action, place: Place, settings: RuleSettings) -> Decision:
    """A rewritten command has to pass the rules too, and is not rewritten again."""
    first = _Hearing(action, place, settings)
    hits, rewritten = first.hits, first.rewritten()
    if settings.faults and not profiles.is_swarms_own(action.tool):
        return Decision(touches=first.touches).with_hits(*hits, *settings.faults)
    if rewritten is not None:
        hits = [hit for hit in hits if hit.outcome == "rewrite"]
        hits += _Hearing(action._replace(command=rewritten), place, settings, may_rewrite=False).hits
    return Decision(rewritten=rewritten, touches=first.touches).with_hits(*hits)


def only_looks(action: Action, place: Place) -> bool:
    hits = _Hearing(action, place, RuleSettings("read-only")).hits
    return not any(covers("profile", hit.rule) for hit in hits)


def _calls(action: Action, place: Place) -> list[Call] | None:
    """None if the command cannot be followed."""
    command = action.command or ""
    try:
        return calls_in(command, place.directory, place.home, place.root) if len(command) <= MAX_COMMAND else None
    except (TooDeep, RecursionError):
        return None


class _Hearing:
    def __init__(self, action: Action, place: Place, settings: RuleSettings, may_rewrite: bool = True) -> None:
        self._action, self._place, self._settings = action, place, settings
        self._custom = [
            rule
            for rule in settings.custom
            if rule.repository in ("", place.repository) and (may_rewrite or rule.decision != "rewrite")
        ]
        self._edits: dict[tuple[int, int], str] = {}
        self.touches: list[Touch] = []
        self.hits = list(self._all(settings.profile))

    def rewritten(self) -> str | None:
        command, limit = self._action.command or "", MAX_COMMAND
        for (start, end), text in sorted(self._edits.items(), reverse=True):
            if end <= limit:
                command, limit = command[:start] + text + command[end:], start
        return command if self._edits else None

    def _all(self, profile: str) -> Iterator[Hit]:
        action, calls = self._action, _calls(self._action, self._place)
        if action.model and not self._settings.allows_model(action.model):
            yield Hit("models.allowed", "deny", "This model is not on the allow-list. Stop.", "model", action.model)
        is_opaque = calls is None or (action.command is None and not action.touches)
        if is_opaque and profiles.forbids_tool(profile, action.tool):
            yield _of_profile(profile, "tool", action.tool)
        matching = [rule for rule in self._custom if rule.matches_tool(action.tool)]
        yield from self._hits(["guard.unreadable"] * (calls is None), matching, "tool", action.tool)
        for touch in action.touches:
            yield from self._of_touch(touch, None, profile)
        for call in calls or ():
            yield from self._of_call(call, profile)
            for touch in touches_of(call):
                yield from self._of_touch(touch, call, profile)

    def _of_call(self, call: Call, profile: str) -> Iterator[Hit]:
        if profiles.forbids_call(profile, call):
            yield _of_profile(profile, "command", str(call))
        broken = [rule for check in CALL_CHECKS for rule in check(call, self._place)]
        matching = []
        for rule in (rule for rule in self._custom if rule.matches_call(call)):
            if rule.decision == "rewrite" and (span := rule.span_in(call)):
                self._edits.setdefault(span, rule.to)
            elif rule.decision == "rewrite":
                rule = rule._replace(decision="deny", reason=f"Write this with `{rule.to}`. {rule.reason}".strip())
            matching.append(rule)
        if broken or matching:
            yield from self._hits(broken, matching, "command", str(call))

    def _of_touch(self, touch: Touch, call: Call | None, profile: str) -> Iterator[Hit]:
        place, paths = self._place, [touch.path]
        if touch.path.startswith("/") and "\0" not in touch.path and len(touch.path) < MAX_PATH:
            # Deleting a link leaves what it leads to.
            directory, _, name = touch.path.rpartition("/")
            is_followed = touch.verb != "delete" and UNKNOWN not in name
            paths.append(
                place.real(touch.path) if is_followed else f"{place.real(directory or '/').rstrip('/')}/{name}"
            )
        if touch.path.startswith(("/dev/fd/", "/dev/std", "/proc/")):
            del paths[1:]
        self.touches.append(touch._replace(path=paths[-1]))
        kind = "read" if touch.verb == "read" else "write"
        for each in (touch._replace(path=path) for path in dict.fromkeys(paths)):
            place = self._place.around(each.path)
            if profiles.forbids_touch(profile, each, place):
                yield _of_profile(profile, kind, each.path)
            broken = [rule for check in TOUCH_CHECKS for rule in check(each, call, place)]
            # Where a path lies is decided by where it leads. What it is, by either name.
            broken = [rule for rule in broken if each.path == paths[-1] or not covers("files", rule)]
            matching = [rule for rule in self._custom if rule.matches_touch(each, place)]
            matching += [rule for rule in self._custom if call and rule.decision == "allow" and rule.matches_call(call)]
            # Deleting a home breaks half the rules, and the strictest says enough.
            hits = list(self._hits(broken, matching, kind, each.path))
            yield from [hit for hit in hits if hit.outcome == "deny"][:1] or hits[:1]

    def _hits(self, broken: Sequence[str], matching: Sequence[CustomRule], kind: str, subject: str) -> Iterator[Hit]:
        settings = self._settings
        for name in broken:
            outcome, is_locked = settings.builtin[name][0], settings.is_locked(f"builtin.{name}")
            may_lift = ("policy",) if is_locked or settings.builtin[name][1] == "repository" else ("policy", "user")
            is_lifted = any(rule.can_lift(name) and rule.source in may_lift for rule in matching)
            if outcome != "allow" and not is_lifted and not any(covers(each, name) for each in self._place.harmless):
                yield Hit(name, outcome, RULES[name][1], kind, subject)
        for rule in matching:
            is_lifted = any(each.can_lift(rule.id) and each.source == rule.source for each in matching)
            if rule.decision != "allow" and not is_lifted:
                usual = f"Rewritten to use `{rule.to}`." if rule.to else f"A rule of the {rule.source} covers this."
                yield Hit(rule.id, rule.decision, rule.reason or usual, kind, subject)


def _of_profile(profile: str, kind: str, subject: str) -> Hit:
    return Hit(f"profile.{profile}", "deny", PROFILE_REASONS[profile], kind, subject)
