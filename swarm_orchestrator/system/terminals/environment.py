"""What is kept of a terminal's environment, so that it can start again as it was. Credentials are kept by digest."""

from collections.abc import Mapping
from hashlib import sha256
from typing import Any

from swarm_orchestrator.base.redaction import find_secrets, holds_a_secret


def remembered(env: Mapping[str, str]) -> dict[str, dict[str, str]]:
    secret = {name for name, value in env.items() if holds_a_secret(name.upper(), value.strip()) or find_secrets(value)}
    plain = {name: value for name, value in env.items() if name not in secret}
    return {"env": plain, "credentials": {name: _digest(env[name]) for name in secret}}


def recalled(stored: Mapping[str, Any], env: Mapping[str, str]) -> dict[str, str]:
    """A credential comes from `env` only if it is the same one: another might be sent to the wrong endpoint."""
    same = {name: env[name] for name, digest in stored["credentials"].items() if _digest(env.get(name, "")) == digest}
    return {**stored["env"], **same}


def _digest(value: str) -> str:
    return sha256(value.encode(errors="surrogateescape")).hexdigest()
