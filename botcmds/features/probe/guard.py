"""Confirming that a scratch session will have no tools."""

import re
from collections.abc import Iterable

from botcmds.base.i18n import t
from botcmds.base.reply import Problem
from botcmds.core.context import Context
from botcmds.openclaw.channels.keys import PROBE_MARKER
from botcmds.openclaw.config.load import dig, items, section
from botcmds.openclaw.rpc.protocol import GatewayRefused, Json
from botcmds.openclaw.view import View

_PATIENCE_SECONDS = 10
_OWN_RUNTIMES = (None, "auto", "pi", "openclaw")


async def is_guarded(context: Context, *, notes_calls: bool = False) -> bool:
    """Raises GatewayError if the gateway cannot be asked at all."""
    await context.gateway.version(timeout=_PATIENCE_SECONDS)
    try:
        answer = await context.gateway.call("botcmds.guard")
    except GatewayRefused:
        return False
    if notes_calls and answer.get("notesCalls") is not True:
        return False
    return answer.get("guarded") is True and answer.get("marker") == PROBE_MARKER


def unguarded() -> Problem:
    return Problem(
        t("I cannot confirm that the probe would run without tools, so I ran nothing."),
        t("With tools, its made-up name could end up in the real memory files."),
        t("Fix: run `botcmds install` on the gateway's machine, and restart the gateway if it says so."),
        finding="probe-unguarded",
    )


def require_own_runtime(view: View, agent: str, resolved: Json) -> None:
    """An outside program, such as a CLI provider, brings tools that no plugin can take away."""
    fallbacks = items(view.agent_setting(agent, "model"), "fallbacks")
    providers = [str(resolved.get("modelProvider")), *(str(model).partition("/")[0] for model in fallbacks)]
    runtime = dig(resolved, "agentRuntime", "id")
    outside = _cli_provider(view, providers) if runtime in _OWN_RUNTIMES else runtime
    if outside:
        raise Problem(
            t(
                "This chat's model runs through `{runtime}`, whose tools I cannot remove. I ran nothing.",
                runtime=outside,
            ),
            t("Fix: probe with a model and fallbacks that OpenClaw calls itself."),
            finding="probe-unguarded",
        )


def _cli_provider(view: View, providers: Iterable[str]) -> str | None:
    declared = section(view.data, "agents", "defaults", "cliBackends")
    return next(
        (name for name in providers if name in declared or re.fullmatch("(claude|codex)-cli", name)), None
    )
