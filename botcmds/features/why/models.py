"""Forgetting that comes from the model, or from whatever runs it."""

from collections.abc import Iterator

from botcmds.base.i18n import t
from botcmds.features.why.evidence import Evidence
from botcmds.features.why.finding import Finding, Reason, Weight
from botcmds.features.why.remedies import pin_it
from botcmds.openclaw.prompt.model import Runtime
from botcmds.openclaw.traces.setup import missing_permission, requested_window
from botcmds.openclaw.traces.turns import is_cli_model
from botcmds.sessions.next_prompt import Cause, Doubt
from botcmds.sessions.reset_detection import is_unchanged_since

_TURNS_AT_ONE_LENGTH = 3
_SMALLEST_WINDOW = 1024
_SLACK = 0.02
"""A server cuts at the end of a token or a message, so it may stay a little under its limit."""
_OWN_CONVERSATION = (Doubt.CLI_BACKEND, Doubt.CODEX, Doubt.OTHER_RUNTIME)


def find(evidence: Evidence) -> Iterator[Finding]:
    change = _change(evidence)
    yield from [change] if change else []
    yield from _request_cut(evidence)
    for unknown in evidence.prompt.unknowns:
        if unknown.doubt in _OWN_CONVERSATION and not (change and change.id is Reason.BACKEND_SWITCH):
            line = t(
                "`{name}` keeps and shortens the conversation itself, out of my sight.", name=unknown.name
            )
            title = t("a backend with its own conversation")
            yield Finding(Reason.OWN_CONVERSATION, Weight.POSSIBLE, title, [line], pin_it())
        elif unknown.doubt is Doubt.SERVER_COMPACTION and unknown.hides_messages:
            line = t(
                "This conversation is long enough for the model's provider to summarise it, out of my sight."
            )
            title = t("a summary made by the provider")
            yield Finding(Reason.SERVER_COMPACTION, Weight.POSSIBLE, title, [line], pin_it())
        elif unknown.doubt is Doubt.CONTEXT_ENGINE:
            yield _context_engine(evidence, unknown.name)


def _change(evidence: Evidence) -> Finding | None:
    call, switch, model = evidence.call, evidence.turns.switch, evidence.prompt.model
    fallback = evidence.entry.fallback if evidence.entry else None
    if switch is None and fallback is None:
        return None
    if fallback:
        lines = [t("`{old}` failed, so its fallback `{new}` answered.", old=fallback[0], new=fallback[1])]
    elif switch:
        when = call.when(switch.at or call.now)
        lines = [
            t(
                "The model changed from `{old}` to `{new}` {when}.",
                old=switch.before,
                new=switch.after,
                when=when,
            )
        ]
    if switch and (
        is_cli_model(switch.before) or is_cli_model(switch.after) or model.runtime is not Runtime.BUILT_IN
    ):
        lines.append(t("Such a backend keeps its own conversation, and may not get what was said before."))
        title, fix = t("a switch of backend"), t("Say again what it needs to know.")
        return Finding(Reason.BACKEND_SWITCH, Weight.LOSS, title, lines, fix, switch.at)
    if evidence.sight.cut_by is None:
        lines.append(t("It is sent the same conversation, but may follow it less well."))
    at = switch.at if switch else evidence.last_asked_at
    if fallback:
        fix = t("The owner can see why with `openclaw models status`.")
        return Finding(Reason.MODEL_FALLBACK, Weight.POSSIBLE, t("a fallback model"), lines, fix, at)
    is_undone = switch is None or model.name == switch.before
    back = (
        None
        if switch is None or is_undone
        else t("To switch back: `{command}`", command=f"/model {switch.before}")
    )
    return Finding(Reason.MODEL_SWITCH, Weight.POSSIBLE, t("a change of model"), lines, back, at)


def _request_cut(evidence: Evidence) -> Iterator[Finding]:
    """A conversation grows with each turn, so a size that stands still was cut on the way."""
    call, model = evidence.call, evidence.prompt.model
    sizes = [usage.prompt for usage in evidence.sight.history.usages[: _TURNS_AT_ONE_LENGTH + 1]]
    if len(sizes) < _TURNS_AT_ONE_LENGTH or evidence.sight.cut_by in (Cause.HISTORY_LIMIT, Cause.LOAD_LIMIT):
        return
    length, is_level = sizes[0], len(set(sizes[:_TURNS_AT_ONE_LENGTH])) == 1
    if not is_level:
        length = 2 ** (max(sizes) - 1).bit_length()
        is_growing = sizes == sorted(set(sizes), reverse=True)
        if is_growing or min(sizes) < length * (1 - _SLACK):
            return
    if length < _SMALLEST_WINDOW or model.runtime is not Runtime.BUILT_IN:
        return
    is_ollama = "ollama" in model.name.partition("/")[0].lower()
    server = "Ollama" if is_ollama else t("The model's server")
    lines = [
        t(
            "{server} is cutting every request to {count} tokens, and drops the rest unseen.",
            server=server,
            count=f"{length:,}",
        )
    ]
    if model.window and model.window > length:
        lines.append(t("OpenClaw believes that {count} fit.", count=f"{model.window:,}"))
    fix = t("Raise the context length on that server.")
    if is_ollama:
        fix = t(
            "Set `params.num_ctx` for `{model}` in OpenClaw's config, to the size of its window.",
            model=model.name,
        )
    if (
        evidence.last_asked_at
        and not is_unchanged_since(call.view, evidence.last_asked_at)
        and _sets_length(evidence, length)
    ):
        fix = t("That has been raised since. Send a message, then ask again.")
    title = t("the model's server cuts the conversation")
    yield Finding(Reason.REQUEST_CUT, Weight.LOSS, title, lines, fix, evidence.last_asked_at)


def _sets_length(evidence: Evidence, length: int) -> bool:
    call = evidence.call
    return (requested_window(call.view, call.conversation.agent, evidence.prompt.model.name) or 0) > length


def _context_engine(evidence: Evidence, name: str) -> Finding:
    call, title = evidence.call, t("a plugin that chooses the messages")
    if not call.is_private:
        line = t("A plugin decides which messages the assistant gets, out of my sight.")
        return Finding(Reason.CONTEXT_ENGINE, Weight.POSSIBLE, title, [line], pin_it())
    lines = [t("The plugin `{name}` decides which messages the assistant gets, out of my sight.", name=name)]
    fix = t("See that plugin's own settings, or remove `plugins.slots.contextEngine`.")
    if key := missing_permission(call.view, name):
        lines.append(t("OpenClaw blocks any hook of it that reads or adds to a conversation."))
        fix = t("Set `{key}` to `true`.", key=key)
    return Finding(Reason.CONTEXT_ENGINE, Weight.POSSIBLE, title, lines, fix)
