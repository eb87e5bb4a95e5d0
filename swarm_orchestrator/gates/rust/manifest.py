"""What Cargo's files say about dependencies and tests."""

import json
from collections.abc import Iterator, Mapping
from typing import Any

from swarm_orchestrator.base.documents import parse_toml

DEPENDENCY_TABLES = ("dependencies", "dev-dependencies", "build-dependencies")
TARGET_TABLES = ("lib", "bin", "test", "example", "bench")
TARGET_SWITCHES = ("test", "doctest", "harness", "required-features")
PROFILE_SWITCHES = ("overflow-checks", "debug-assertions")
SOURCE_KEYS = ("replace-with", "registry", "local-registry", "index")


def toml(content: bytes) -> dict[str, Any]:
    """Empty if it cannot be read. Cargo will say why."""
    try:
        return parse_toml(content.decode("utf-8-sig"))
    except ValueError:
        return {}


def table(holder: object, *names: str) -> Mapping[str, Any]:
    for name in names:
        holder = holder.get(name) if isinstance(holder, dict) else None
    return holder if isinstance(holder, dict) else {}


def targets(manifest: Mapping[str, Any]) -> Iterator[tuple[str, Mapping[str, Any]]]:
    for kind in TARGET_TABLES:
        found = manifest.get(kind)
        yield from ((kind, table(each)) for each in (found if isinstance(found, list) else [found]) if each)


def _declared(manifest: Mapping[str, Any]) -> dict[str, Any]:
    holders = [manifest, table(manifest, "workspace"), *table(manifest, "target").values()]
    return {name: how for each in holders for kind in DEPENDENCY_TABLES for name, how in table(each, kind).items()}


def outside_dependencies(manifest: Mapping[str, Any]) -> dict[str, str]:
    found = {}
    for name, how in _declared(manifest).items():
        if {"path", "workspace"}.isdisjoint(table(how)):
            found[name] = str(table(how).get("git") or table(how).get("version", "") if table(how) else how)
    return found


def local_stand_ins(manifest: Mapping[str, Any]) -> set[str]:
    """Crates that come from a patch or a path."""
    patched = {name for source in table(manifest, "patch").values() for name in table(source)}
    return patched | {name for name, how in _declared(manifest).items() if "path" in table(how)}


def test_settings(manifest: Mapping[str, Any]) -> dict[str, object]:
    """Only those that can keep a test from running or failing, by a name that a new target does not share."""
    found: dict[str, object] = {"autotests": table(manifest, "package").get("autotests")}
    found |= {key: table(manifest, "workspace").get(key) for key in ("default-members", "exclude")}
    for profile in ("dev", "test"):
        found |= {f"{profile} {key}": table(manifest, "profile", profile).get(key) for key in PROFILE_SWITCHES}
    for kind, target in targets(manifest):
        if kind in ("lib", "bin", "test"):
            found |= {f"{kind} {target.get('name', '')} {key}": target.get(key) for key in TARGET_SWITCHES}
    return {key: value for key, value in found.items() if value is not None}


def sources_only(config: Mapping[str, Any]) -> str:
    """Of the user's Cargo config, where crates come from, and none of the tokens that may stand beside that."""
    return "".join(
        f"{section}.{json.dumps(name)}.{key} = {json.dumps(value)}\n"
        for section in ("source", "registries")
        for name, settings in table(config, section).items()
        for key, value in table(settings).items()
        if key in SOURCE_KEYS and isinstance(value, str) and "@" not in value.removeprefix("ssh://git@")
    )
