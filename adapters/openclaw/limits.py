"""What the bridge cannot do on this release or with this config, for `install` and `doctor` to say."""

from botcmds.base.i18n import t
from botcmds.base.text import Text
from botcmds.openclaw.config.load import dig
from botcmds.openclaw.releases import ERAS, version_text
from botcmds.openclaw.view import View

from .layout import (
    CONVERSATION_ACCESS,
    PROMPT_INJECTION,
)


def release_limits(view: View) -> list[Text]:
    if view.traits.dispatch_hook:
        return []
    return [
        t(
            "Before {release}, OpenClaw keeps `/session` to itself, so type `/sess` instead. "
            "`/remember`, `/forget` and `/probe` work as usual.",
            release=version_text(next(traits.since for traits in ERAS if traits.dispatch_hook)),
        ),
        t("There, a command that is not in the platform's own menu also restarts the idle clock."),
    ]


def lacks_conversation_access(view: View) -> bool:
    """Whether the release has come to need a key that the owner has not set either way."""
    is_needed = bool(view.version) and view.traits.conversation_access_key
    return is_needed and dig(view.data, *CONVERSATION_ACCESS) is None


def missing_permission(view: View) -> tuple[Text, Text] | None:
    """What is lost while the plugin may not add to prompts, and the fix."""
    loss = t(
        "The bridge may not add to prompts, so group pins, `/session resume` and `/probe` will not work."
    )
    for key in (PROMPT_INJECTION, CONVERSATION_ACCESS):
        if dig(view.data, *key) is False:
            return loss, t("Set `{key}` to `true`.", key=".".join(key))
    if dig(view.data, *CONVERSATION_ACCESS) or not view.traits.conversation_access_key:
        return None
    if view.version:
        return loss, t("Run `botcmds install` again.")
    return (
        t("I cannot tell OpenClaw's release, so I cannot tell whether the bridge may add to prompts."),
        t("Start the gateway once, or set `BOTCMDS_OPENCLAW_VERSION`. Then run `botcmds install` again."),
    )
