"""The variables that `setup` keeps for the service, which inherits none from the user's shell."""

import json
import os
import re
from collections.abc import Mapping
from pathlib import Path

from botcmds.base.files import write_private
from botcmds.base.i18n import t
from botcmds.base.reply import Problem
from botcmds.core.settings import home_of, read_toml
from botcmds.openclaw.channels import CHANNELS
from botcmds.openclaw.locations import locate
from botcmds.openclaw.view import View

ENVIRONMENT_FILE = "environment.toml"
LOCATING = (
    *("OPENCLAW_HOME", "OPENCLAW_STATE_DIR", "OPENCLAW_CONFIG_PATH"),
    *("CLAWDBOT_STATE_DIR", "CLAWDBOT_CONFIG_PATH"),
)
_PREFIXES = ("BOTCMDS_", "OPENCLAW_", "CLAWDBOT_", *(f"{channel.upper()}_" for channel in CHANNELS))
_SYSTEM = {"PATH", "TZ", "TMPDIR", "SSL_CERT_FILE", "SSL_CERT_DIR"}
_PROXIES = {"HTTP_PROXY", "HTTPS_PROXY", "ALL_PROXY", "NO_PROXY"}
_KEPT_ELSEWHERE = {"BOTCMDS_HOME", "BOTCMDS_LANGUAGE", "BOTCMDS_OWNERS"}
_SECTIONS_READ = ("gateway", "channels", "proxy", "session", "agents", "bindings", "commands", "accessGroups")


def saved_environment(home: Path) -> dict[str, str]:
    saved = read_toml(home / ENVIRONMENT_FILE)
    for name, value in saved.items():
        if not isinstance(value, str):
            raise Problem(t("`{key}` must be text in quotes.", key=f"{ENVIRONMENT_FILE}: {name}"))
    return saved


def is_same_openclaw(env: Mapping[str, str], saved: Mapping[str, str]) -> bool:
    """Whether `env` names no OpenClaw, or the one that was saved."""
    if not any(map(env.get, LOCATING)):
        return True
    unlocated = {name: value for name, value in env.items() if name not in LOCATING}
    return locate(env).config.resolve() == locate({**unlocated, **saved}).config.resolve()


def missing_from(env: Mapping[str, str]) -> dict[str, str]:
    """What a shell needs in order to see what the service sees."""
    saved = saved_environment(home_of(env))
    if not saved or not is_same_openclaw(env, saved):
        return {}
    return {name: value for name, value in saved.items() if name not in env}


def needed_variables(env: Mapping[str, str], view: View) -> dict[str, str]:
    """A model's key, or whatever else only OpenClaw uses, is left out."""
    written = b"\n".join(filter(None, view.config.files.values())).decode(errors="replace")
    mentioned = set(re.findall(r"\w+", written))
    read = json.dumps([view.data.get(name) for name in _SECTIONS_READ])

    def is_needed(name: str, value: str) -> bool:
        if name.startswith(_PREFIXES) or name in _SYSTEM or name.upper() in _PROXIES:
            return name not in _KEPT_ELSEWHERE
        # The config takes a variable as `${NAME}`, which is filled in by now, or as a secret's id.
        return name in mentioned and (json.dumps(value)[1:-1] in read or json.dumps(name) in read)

    needed = {name: value for name, value in sorted(env.items()) if value and is_needed(name, value)}
    # The service starts in another folder.
    paths = {name: needed[name] for name in LOCATING if name in needed}
    return needed | {name: os.path.abspath(path) for name, path in paths.items() if not path.startswith("~")}


def save_environment(home: Path, variables: Mapping[str, str]) -> None:
    import tomlkit  # Every command loads this module, and only `setup` writes.

    heading = "# What `botcmds setup` found in its shell. These win over settings.toml.\n"
    write_private(home / ENVIRONMENT_FILE, (heading + tomlkit.dumps(variables)).encode(errors="replace"))
