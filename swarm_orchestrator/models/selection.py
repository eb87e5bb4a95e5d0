"""From `--model`, the keys at hand and the servers nearby to a model that is ready to call."""

import difflib
import functools
import importlib
import importlib.util
import re
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Literal

from swarm_orchestrator.base.errors import UsageError
from swarm_orchestrator.models import loading
from swarm_orchestrator.models.budget import Budget
from swarm_orchestrator.models.keys import KEYCHAIN_SERVICE, find_key, key_for, key_variables, known_secrets
from swarm_orchestrator.models.local_servers import USUAL_ENDPOINTS, api_root, served_models
from swarm_orchestrator.models.managed import ManagedModel
from swarm_orchestrator.models.prices import context_window, price_micros
from swarm_orchestrator.models.protocol import Model, ModelError, Usage
from swarm_orchestrator.models.retries import RetryPolicy
from swarm_orchestrator.models.wires.wire import Target, Wire

__all__ = ["chosen_model", "known_secrets", "open_model"]

DEFAULT_MODELS = {"anthropic": "claude-sonnet-5-6", "openai": "gpt-6.2-sol", "google": "gemini-pro-latest"}
"""In the order in which their keys are looked for."""
WIRE_MODULES = {"anthropic": "anthropic_messages", "openai": "openai_responses", "local": "local_chat"}
ASSUMED_WINDOW = 128_000
LOCAL_SILENCE_FACTOR = 3
"""A local server says nothing while it loads a model or reads a long prompt on a CPU."""


def open_model(
    spec: str | None,
    *,
    local_endpoint: str | None,
    budget: Budget,
    on_retry: Callable[[str, float], None] | None = None,
    usual_endpoints: Sequence[str] = USUAL_ENDPOINTS,
    policy: RetryPolicy | None = None,
    tool_protocol: Literal["auto", "text", "schema"] = "auto",
) -> Model:
    """Returns at once; the SDK loads in the background. `on_retry` gets the reason and the wait in seconds."""
    policy = policy or RetryPolicy()
    target = _choose(spec, local_endpoint, usual_endpoints)
    target = target if tool_protocol == "auto" else replace(target, tool_protocol=tool_protocol)
    name = f"{target.provider}:{target.model_id}"
    if target.provider not in WIRE_MODULES and importlib.util.find_spec("litellm") is None:
        raise UsageError(
            f"{name} needs litellm; run `pip install 'swarm-orchestrator[litellm]'`, "
            "or use an anthropic:, openai: or local: model."
        )
    pricing = functools.partial(price_micros, target.provider, target.model_id)
    if budget.max_cost_micros is not None and pricing(Usage()) is None:
        raise UsageError(f"The price of {name} is unknown, so --max-cost cannot be enforced; use --max-tokens instead.")
    silence_seconds = policy.silence_seconds * (LOCAL_SILENCE_FACTOR if target.provider == "local" else 1)

    def load() -> Wire:
        module = WIRE_MODULES.get(target.provider, "litellm_chat")
        wire: Wire = importlib.import_module(f"{__package__}.wires.{module}").connect(target, silence_seconds)
        pricing(Usage())  # Loads the price table while there is time to spare.
        return wire

    def window() -> int:
        return target.window or context_window(target.provider, target.model_id) or ASSUMED_WINDOW

    wire = loading.start(load)
    return ManagedModel(name, wire, window=window, pricing=pricing, budget=budget, policy=policy, on_retry=on_retry)


def chosen_model(spec: str | None, local_endpoint: str | None) -> str:
    """The name of the one that `open_model` would open."""
    target = _choose(spec, local_endpoint, USUAL_ENDPOINTS)
    return f"{target.provider}:{target.model_id}"


def _choose(spec: str | None, local_endpoint: str | None, usual_endpoints: Sequence[str]) -> Target:
    if spec is not None:
        provider, model_id = _parse(spec)
        if provider == "local":
            return _local(model_id, local_endpoint, usual_endpoints)
        return _hosted(provider, model_id)
    if not local_endpoint and (found := find_key(list(DEFAULT_MODELS))):
        provider, key = found
        return Target(provider, DEFAULT_MODELS[provider], key)
    return _local(None, local_endpoint, usual_endpoints)


def _parse(spec: str) -> tuple[str, str]:
    match = re.fullmatch(r"([a-z][a-z0-9_-]*):(\S.*)", spec.strip())
    if not match:
        raise UsageError(
            f"--model must be PROVIDER:ID, such as anthropic:{DEFAULT_MODELS['anthropic']} or local:qwen3:8b, "
            f"not {spec!r}."
        )
    provider, model_id = match.groups()
    near = difflib.get_close_matches(provider, [*DEFAULT_MODELS, "local"], n=1, cutoff=0.8)
    if near and near != [provider]:
        raise UsageError(f"There is no provider {provider!r}; did you mean --model {near[0]}:{model_id}?")
    return provider, model_id


def _hosted(provider: str, model_id: str) -> Target:
    key = key_for(provider)
    # litellm knows what its other providers need, and some need no key.
    if key is None and provider in DEFAULT_MODELS:
        variables = key_variables(provider)
        raise UsageError(
            f"{provider}:{model_id} needs an API key; set {' or '.join(variables)}, "
            f"or store it with `keyring set {KEYCHAIN_SERVICE} {variables[0]}`."
        )
    return Target(provider, model_id, key)


def _local(model_id: str | None, local_endpoint: str | None, usual_endpoints: Sequence[str]) -> Target:
    key = key_for("local")
    roots = [api_root(endpoint) for endpoint in ([local_endpoint] if local_endpoint else usual_endpoints)]
    serving = []
    for root in roots:
        for served in served_models(root, key):
            target = Target("local", served.id, key, root, served.window)
            if model_id in (None, served.id):
                return target
            serving.append(target)
    # Servers also answer to aliases that they do not list, and some list nothing.
    if model_id and local_endpoint:
        return Target("local", model_id, key, roots[0])
    if model_id and serving:
        return replace(serving[0], model_id=model_id, window=None)
    if local_endpoint:
        raise ModelError(f"No model is listed at {roots[0]}/models; start the server, or pass --model local:ID.")
    if model_id:
        raise UsageError(f"No local server was found for local:{model_id}; start one or pass --local-endpoint URL.")
    raise UsageError(
        "No model is set up; set ANTHROPIC_API_KEY, OPENAI_API_KEY or GEMINI_API_KEY, start a local server (Ollama, "
        "llama.cpp, rapid-mlx) or pass --local-endpoint URL, or try `swarm demo`, which needs no model."
    )
