"""Rule settings, layered: the organisation's policy, the user's rules.toml, then the repository, which only tightens.

They are checked here and not by pydantic, which takes longer to import than a hook may take in all.
"""

from collections.abc import Mapping, Sequence
from fnmatch import fnmatchcase
from typing import Any, NamedTuple

from swarm_orchestrator.base.errors import UsageError
from swarm_orchestrator.rules.builtin import RULES
from swarm_orchestrator.rules.custom import CustomRule
from swarm_orchestrator.rules.terms import STRICTNESS, Hit, Outcome, covers

PROFILES = ("standard", "no-edit", "read-only")
BUILTIN_OUTCOMES = ("allow", "ask", "deny")
MAX_STOP_REFUSALS = 7
KEYS = {"profile": str, "models": list, "judge_at_stop": bool, "stop_refusals": int, "builtin": dict, "custom": list}
CUSTOM_KEYS = ("id", "decision", "command", "path", "access", "tool", "to", "reason", "lifts", "repository")
KINDS = {str: "text", list: "a list", bool: "true or false", int: "a whole number", dict: "a table"}
DEFAULTS = {name: (rule[0], "default") for name, rule in RULES.items()}


class Layer(NamedTuple):
    source: str
    """`policy`, `user`, `repository` or `environment`."""
    file: str
    values: Mapping[str, Any]
    root: str = ""
    """That of a superproject, whose rules hold in its submodules."""


class RuleSettings(NamedTuple):
    profile: str = "standard"
    models: Sequence[Sequence[str]] = ()
    """A model has to be on each of these lists."""
    judge_at_stop: bool = False
    stop_refusals: int = 3
    builtin: Mapping[str, tuple[Outcome, str]] = DEFAULTS
    """Each rule's decision, and the layer that chose it."""
    custom: Sequence[CustomRule] = ()
    locked: Sequence[str] = ()
    faults: Sequence[Hit] = ()
    """Files that could not be used. Nobody knows what they would forbid, so not even reading goes on unasked."""

    def is_locked(self, key: str) -> bool:
        return any(key == each or key.startswith(f"{each}.") for each in self.locked)

    def allows_model(self, model: str) -> bool:
        names = (model, model.partition(":")[2] or model)
        return all(any(fnmatchcase(name, each) for name in names for each in allowed) for allowed in self.models)

    def under(self, layer: Layer) -> "RuleSettings":
        """Raises `UsageError` for a mistake in the layer. What would loosen where it may not is passed over."""
        values = layer.values
        _check_keys(values, KEYS | ({"locked": list} if layer.source == "policy" else {}), layer.file)

        def chosen(key: str, now: Any, given: Any, order: Sequence[Any], written: str = "") -> Any:
            if given not in order:
                choices = ", ".join(map(str, order))
                raise UsageError(f"{layer.file} gives `{written or key}` a bad value. Use one of {choices}.")
            return max(now, given, key=order.index) if only_tightens(key) else given

        def only_tightens(key: str) -> bool:
            return layer.source in ("repository", "environment") or self.is_locked(key)

        builtin = dict(self.builtin)
        # A group comes before its rules, so that a rule's own entry counts.
        for name, given in sorted(_flat(values.get("builtin", {}))):
            rules = [rule for rule in RULES if covers(name, rule)]
            if not rules:
                raise _unknown(layer.file, f"builtin.{name}", [f"builtin.{rule}" for rule in RULES])
            for rule in rules:
                outcome = chosen(f"builtin.{rule}", self.builtin[rule][0], given, BUILTIN_OUTCOMES, f"builtin.{name}")
                builtin[rule] = (outcome, layer.source) if outcome == given else self.builtin[rule]
        orders = {"profile": PROFILES, "judge_at_stop": (False, True), "stop_refusals": range(MAX_STOP_REFUSALS + 1)}
        simple = {key: chosen(key, getattr(self, key), values[key], orders[key]) for key in orders if key in values}
        models = self.models
        if "models" in values:
            models = [*(models if only_tightens("models") else ()), list(map(str, values["models"]))]
        custom = [_custom(entry, number, layer) for number, entry in enumerate(values.get("custom", ()), 1)]
        custom = [rule for rule in custom if rule.decision in ("ask", "deny") or not only_tightens("custom")]
        locked = [*self.locked, *map(str, values.get("locked", ()))]
        lockable = [*KEYS, *(f"builtin.{name}" for rule in RULES for name in (rule, rule.partition(".")[0]))]
        for key in set(locked) - set(lockable):
            raise _unknown(layer.file, key, lockable)
        return self._replace(**simple, builtin=builtin, models=models, custom=[*self.custom, *custom], locked=locked)


def _flat(table: Mapping[str, Any]) -> list[tuple[str, str]]:
    """TOML reads `git.drop = "allow"` as a table inside a table."""
    groups = {name: value if isinstance(value, dict) else {"": value} for name, value in table.items()}
    return [(f"{name}.{rule}".rstrip("."), str(value)) for name in groups for rule, value in groups[name].items()]


def _unknown(file: str, key: str, known: Sequence[str]) -> UsageError:
    import difflib

    close = difflib.get_close_matches(key, known, n=1)
    return UsageError(f"{file} has an unknown key `{key}`." + (f" Did you mean `{close[0]}`?" if close else ""))


def _check_keys(values: Mapping[str, Any], kinds: Mapping[str, type], file: str) -> None:
    for key, value in values.items():
        if key not in kinds:
            raise _unknown(file, key, list(kinds))
        if type(value) is not kinds[key]:
            raise UsageError(f"{file} gives `{key}` a bad value. It must be {KINDS[kinds[key]]}.")


def _custom(entry: Any, number: int, layer: Layer) -> CustomRule:
    where = f"Custom rule {number} in {layer.file}"
    if not isinstance(entry, dict):
        raise UsageError(f"{where} must be a table. Start each with [[custom]].")
    _check_keys(entry, dict.fromkeys(CUSTOM_KEYS, str), where)
    if entry.get("decision") not in STRICTNESS:
        raise UsageError(f"{where} needs a `decision`: one of {', '.join(STRICTNESS)}.")
    if sum(bool(entry.get(key, "").strip()) for key in ("command", "path", "tool")) != 1:
        raise UsageError(f"{where} needs exactly one of `command`, `path` and `tool`.")
    if (entry["decision"] == "rewrite") != bool(entry.get("to") and entry.get("command")):
        raise UsageError(f'{where} must have `command` and `to` with the decision "rewrite", and `to` only then.')
    if entry.get("access", "any") not in ("read", "write", "any"):
        raise UsageError(f"{where} gives `access` a bad value. Use one of read, write, any.")
    name = f"custom.{entry.get('id') or f'{layer.source}-{number}'}"
    entry = {**entry, "id": name, "source": layer.source, "command": _words(entry.get("command", ""), where)}
    return CustomRule(**entry, root=layer.root)


def _words(command: str, where: str) -> list[str]:
    if not set(command) & set("'\"\\"):
        return command.split()
    import shlex

    try:
        return shlex.split(command)
    except ValueError as error:
        raise UsageError(f"{where} has a `command` that cannot be read: {error}.") from None
