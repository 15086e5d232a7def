"""botcmds' own settings: `settings.toml` in its home, overridden by the environment."""

import re
import tomllib
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from botcmds.base.chat import Bot
from botcmds.base.i18n import language_of, t
from botcmds.base.reply import Problem
from botcmds.base.spelling import nearest
from botcmds.base.times import find_zone
from botcmds.openclaw.channels import EXAMPLE_CHANNEL
from botcmds.openclaw.releases import parse_version

FILE_NAME = "settings.toml"

RANGES = {
    "retention_days": (1, 36_500),
    "commands_per_minute": (1, 1_000_000),
    "probe_runs_per_day": (0, 1000),
    "probe_tokens_per_day": (0, 1_000_000_000),
    "bridge_port": (0, 65_535),
}


@dataclass(frozen=True)
class Section:
    """What a platform's section of the file may hold."""

    keys: Mapping[str, str] = field(
        default_factory=lambda: {"token": "secret", "api_root": "api_root", "proxy": "proxy"}
    )
    """Each key, with the field of Bot that it fills."""
    has_links: bool = False
    """For a platform on which each bot knows a person by another id."""


@dataclass(frozen=True)
class Settings:
    home: Path
    owners: tuple[str, ...] = ()
    language: str = "en"
    timezone: str = ""
    user_timezone: str = ""
    openclaw_version: str = ""
    gateway_url: str = ""
    members_may_pin: bool = False
    retention_days: int = 90
    commands_per_minute: int = 240
    probe_runs_per_day: int = 3
    probe_tokens_per_day: int = 300_000
    bridge_port: int = 0
    companions: tuple[Bot, ...] = ()
    links: Mapping[str, Mapping[str, str]] = field(default_factory=dict)
    """By channel: a person's id with the companion, to their id with the assistant."""
    admins: Mapping[str, tuple[str, ...]] = field(default_factory=dict)
    """By `channel:group`, in lower case: the ids of people who count as its admins."""


_DEFAULTS = {
    name: value
    for name, value in vars(Settings(Path())).items()
    if name not in ("home", "companions", "links", "admins")
}


def load_settings(env: Mapping[str, str], sections: Mapping[str, Section]) -> Settings:
    home = home_of(env)
    written = read_toml(home / FILE_NAME)
    _refuse_unknown(written, [*_DEFAULTS, "admins", *sections], "")
    values = {}
    for name, default in _DEFAULTS.items():
        variable = f"BOTCMDS_{name.upper()}"
        if text := env.get(variable, "").strip():
            values[name] = _checked(variable, name, _from_text(text, default))
        elif name in written:
            values[name] = _checked(name, name, written[name])
    companions, links = [], {}
    for channel, section in sections.items():
        table = _table(channel, written.get(channel, {}))
        if section.has_links:
            links[channel] = _table(f"{channel}.links", table.pop("links", {}))
        companions += _bots(channel, section.keys, table, env)
    admins = _admins(_table("admins", written.get("admins", {})))
    return Settings(home, companions=tuple(companions), links=links, admins=admins, **values)


def _admins(table: Mapping[str, object]) -> dict[str, tuple[str, ...]]:
    admins: dict[str, tuple[str, ...]] = {}
    for group, people in table.items():
        if group in _DEFAULTS:
            raise Problem(t("Move `{key}` above the first section.", key=group))
        channel, _, chat = group.strip().lower().partition(":")
        ids = people if isinstance(people, list) else [None]
        if not (channel and chat and all(type(each) in (str, int) and each not in ("", "*") for each in ids)):
            raise Problem(
                t(
                    "Under `[admins]`, write `{key}` in this form, with no `*`: `{line}`",
                    key=group,
                    line='"<channel>:<group id>" = ["<id>"]',
                )
            )
        key = f"{channel}:{chat}"
        admins[key] = (*admins.get(key, ()), *map(str, ids))
    return admins


def home_of(env: Mapping[str, str]) -> Path:
    if chosen := env.get("BOTCMDS_HOME", "").strip():
        return Path(chosen).expanduser().absolute()
    from platformdirs import user_data_path

    return user_data_path("botcmds", appauthor=False)


def read_toml(path: Path) -> dict[str, Any]:
    try:
        return tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except FileNotFoundError:
        return {}
    except UnicodeDecodeError:
        raise Problem(t("`{path}` is not UTF-8. Save it as UTF-8.", path=path)) from None
    except (OSError, tomllib.TOMLDecodeError) as error:
        raise Problem(t("I cannot read `{path}`: {reason}", path=path, reason=error)) from None


def _from_text(text: str, default: object) -> object:
    if isinstance(default, bool):
        return {"1": True, "true": True, "0": False, "false": False}.get(text.lower(), text)
    if isinstance(default, int):
        return int(text) if text.isdecimal() else text
    return re.sub(r": +", ":", text).replace(",", " ").split() if isinstance(default, tuple) else text


def _checked(label: str, name: str, value: Any) -> Any:
    default = _DEFAULTS[name]
    if isinstance(default, tuple):
        if isinstance(value, list) and all(isinstance(item, str) and ":" in item for item in value):
            return tuple(value)
        raise Problem(
            t('`{key}` must be a list such as `["{example}:123"]`.', key=label, example=EXAMPLE_CHANNEL)
        )
    if isinstance(default, bool):
        if isinstance(value, bool):
            return value
        raise Problem(t("`{key}` must be `true` or `false`.", key=label))
    if name in RANGES:
        low, high = RANGES[name]
        if type(value) is int and low <= value <= high:
            return value
        raise Problem(
            t("`{key}` must be a whole number from {low} to {high}.", key=label, low=low, high=high)
        )
    value = _text(label, value)
    if name == "language":
        if chosen := language_of(value):
            return chosen
        raise Problem(t("`{key}` must be `en` or `zh`.", key=label))
    if name == "openclaw_version" and value and parse_version(value) is None:
        raise Problem(t("`{key}` must name a release, such as `2026.9.6`.", key=label))
    if name.endswith("timezone") and value and find_zone(value) is None:
        raise Problem(t("`{key}` must name a time zone, such as `Asia/Shanghai` or `UTC`.", key=label))
    return value


def _text(label: str, value: object) -> str:
    if not isinstance(value, str):
        raise Problem(t("`{key}` must be text in quotes.", key=label))
    return value.strip()


def _table(label: str, value: object) -> dict[str, Any]:
    if not isinstance(value, dict):
        raise Problem(t("`{key}` must be a section, written `[{key}]`.", key=label))
    return dict(value)


def _refuse_unknown(table: Mapping[str, object], known: list[str], prefix: str) -> None:
    for key in table:
        if key in known:
            continue
        lines = [t("`{file}` has an unknown setting, `{key}`.", file=FILE_NAME, key=prefix + key)]
        if prefix and key in _DEFAULTS:
            lines.append(t("Move `{key}` above the first section.", key=key))
        elif guess := nearest(key, known):
            lines.append(t("Did you mean `{guess}`?", guess=guess))
        raise Problem(*lines)


def _bots(
    channel: str, keys: Mapping[str, str], section: dict[str, Any], env: Mapping[str, str]
) -> list[Bot]:
    accounts = _table(f"{channel}.accounts", section.pop("accounts", {}))
    for key in keys:
        if text := env.get(f"BOTCMDS_{channel}_{key}".upper(), "").strip():
            section[key] = text
    credentials = [key for key, name in keys.items() if name in ("secret", "app_id")]
    shared = {key: value for key, value in section.items() if key not in credentials}
    tables = [("default", channel, section)]
    for account, table in accounts.items():
        label = f"{channel}.accounts.{account}"
        tables.append((account, label, {**shared, **_table(label, table)}))
    bots = []
    for account, label, table in tables:
        _refuse_unknown(table, list(keys), f"{label}.")
        missing = [key for key in credentials if not table.get(key)]
        if table is section and missing == credentials:
            continue
        if missing:
            raise Problem(t("`{key}` is missing.", key=f"{label}.{missing[0]}"))
        fields: dict[str, Any] = {keys[key]: _text(f"{label}.{key}", value) for key, value in table.items()}
        bots.append(Bot(channel, account, **fields))
    return bots
