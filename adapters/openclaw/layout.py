"""Where the bridge lives in OpenClaw's state folder, and what its config says about it."""

from pathlib import Path

from botcmds.base.i18n import t
from botcmds.base.text import Text
from botcmds.openclaw.config.load import dig, items
from botcmds.openclaw.locations import Locations
from botcmds.openclaw.view import View

PLUGIN_ID = "botcmds"
ENTRY = ("plugins", "entries", PLUGIN_ID)
ENABLED = (*ENTRY, "enabled")
ALLOW = ("plugins", "allow")
CONVERSATION_ACCESS = (*ENTRY, "hooks", "allowConversationAccess")
PROMPT_INJECTION = (*ENTRY, "hooks", "allowPromptInjection")


def plugin_folder(locations: Locations) -> Path:
    return locations.state / "extensions" / PLUGIN_ID


def endpoint_file(locations: Locations) -> Path:
    """Beside the plugin and not in it, because OpenClaw makes copies of a plugin's folder."""
    return plugin_folder(locations).with_name("botcmds.endpoint.json")


def is_copied(locations: Locations) -> bool:
    return (plugin_folder(locations) / "index.js").is_file()


def ban(view: View) -> tuple[Text, Text] | None:
    """What the owner wrote to keep the plugin out, and how to lift it."""
    for key in (("plugins", "enabled"), ENABLED):
        if dig(view.data, *key) is False:
            return (
                t("OpenClaw's config keeps the bridge off: `{key}` is `false`.", key=".".join(key)),
                t("Remove that line, then run `botcmds install`."),
            )
    if PLUGIN_ID in items(view.data, "plugins", "deny"):
        return (
            t("OpenClaw's config keeps the bridge off: `plugins.deny` lists `botcmds`."),
            t("Take it off that list, then run `botcmds install`."),
        )
    return None


def is_allowed(view: View) -> bool:
    """An empty allowlist allows every plugin."""
    return PLUGIN_ID in (items(view.data, *ALLOW) or [PLUGIN_ID])


def is_loaded(view: View) -> bool:
    return is_copied(view.locations) and is_allowed(view) and ban(view) is None
