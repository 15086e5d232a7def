"""Which model takes a conversation's next turn, what runs it, and how much it can read."""

from dataclasses import dataclass
from enum import StrEnum
from typing import Any

from botcmds.openclaw.config.accounts import roster
from botcmds.openclaw.config.load import dig, items, section
from botcmds.openclaw.releases import CompactionRule
from botcmds.openclaw.stores.base import Entry, whole_number
from botcmds.openclaw.view import View

_BUILT_IN = ("openclaw", "pi")
_SERVER_SHARE = 0.7


class Runtime(StrEnum):
    BUILT_IN = "built-in"
    CLI = "cli"
    CODEX = "codex"
    OTHER = "other"


@dataclass(frozen=True)
class Model:
    name: str
    """`provider/model`. Empty if neither the config nor the store says."""
    window: int | None
    """In tokens."""
    runtime: Runtime
    runtime_name: str
    is_switched: bool
    """It is not the one that wrote the last reply."""
    server_compacts_at: int | None
    """Where the provider summarises by itself, unseen by OpenClaw."""


def model_of(view: View, agent: str, entry: Entry | None) -> Model:
    raw = entry.raw if entry else {}
    last = "/".join(str(raw[field]) for field in ("modelProvider", "model") if raw.get(field))
    name = (entry.chosen_model if entry else None) or _configured(view, agent) or last
    provider, _, model_id = name.partition("/")
    is_switched = bool(raw.get("model") and model_id) and str(raw["model"]) not in (model_id, name)
    host = section(view.data, "models", "providers", provider)
    listed: dict[str, Any] = next((each for each in items(host, "models") if dig(each, "id") == model_id), {})
    window = whole_number(listed.get("contextTokens") or listed.get("contextWindow"))
    if entry and not window and not is_switched:
        window = entry.context_tokens
    if window and (cap := whole_number(view.agent_setting(agent, "contextTokens"))):
        window = min(window, cap)
    settings = [
        section(scope, "models", each)
        for each in (name, f"{provider}/*")
        for scope in (roster(view.data).get(agent), dig(view.data, "agents", "defaults"))
    ]
    chosen = (dig(each, "agentRuntime", "id") for each in (*settings, listed, host))
    runtime_name = str(raw.get("agentRuntimeOverride") or next(filter(None, chosen), "auto"))
    is_direct = "api.openai.com" in str(host.get("baseUrl", "api.openai.com")) and provider == "openai"
    if runtime_name in ("auto", "default"):
        is_cli = provider.endswith("-cli") and provider != "google-gemini-cli"
        is_cli = is_cli or provider in section(view.data, "agents", "defaults", "cliBackends")
        if is_cli or (entry and entry.is_cli_session):
            return Model(name, window or None, Runtime.CLI, provider, is_switched, None)
        runtime_name = str((not is_switched and raw.get("agentHarnessId")) or _BUILT_IN[0])
    runtime = _runtime_named(runtime_name)
    params = {**section(view.data, "agents", "defaults", "params")}
    for each in reversed(settings):
        params |= section(each, "params")
    is_responses = is_direct and (listed.get("api") or host.get("api")) in (None, "openai-responses")
    server = None
    if runtime is Runtime.BUILT_IN and view.traits.compaction_rule is not CompactionRule.AFTER_REPLY:
        server = _server_threshold(provider, params, window, is_responses=is_responses)
    return Model(name, window or None, runtime, runtime_name, is_switched, server)


def context_engine(view: View) -> str | None:
    """The plugin that chooses the messages in OpenClaw's place."""
    name = str(dig(view.data, "plugins", "slots", "contextEngine") or "legacy").strip()
    is_off = False in (
        dig(view.data, "plugins", "enabled"),
        dig(view.data, "plugins", "entries", name, "enabled"),
    )
    return None if is_off or name in ("legacy", "none") else name


def _configured(view: View, agent: str) -> str:
    setting = view.agent_setting(agent, "model")
    name = setting if isinstance(setting, str) else str(view.agent_setting(agent, "model", "primary") or "")
    known = section(view.data, "agents", "defaults", "models")
    return next((full for full, each in known.items() if name and dig(each, "alias") == name), name)


def _runtime_named(name: str) -> Runtime:
    if name in _BUILT_IN:
        return Runtime.BUILT_IN
    return Runtime.CODEX if name == "codex" else Runtime.CLI if name.endswith("-cli") else Runtime.OTHER


def _server_threshold(
    provider: str, params: dict[str, Any], window: int | None, *, is_responses: bool
) -> int | None:
    share = int((window or 0) * _SERVER_SHARE)
    if provider == "anthropic" and params.get("anthropicServerCompaction") is True:
        return max(50_000, whole_number(params.get("anthropicCompactThreshold")) or share)
    if params.get("responsesServerCompaction", is_responses) is True:
        return whole_number(params.get("responsesCompactThreshold")) or share or 80_000
    return None
