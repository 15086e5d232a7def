"""The command table as Discord's native commands, and a picked command as the line it stands for."""

from collections.abc import Iterable, Mapping
from typing import Any

from botcmds.base.i18n import language, t
from botcmds.base.text import excerpt
from botcmds.core.command import Argument, Command, CommandTable

Json = dict[str, Any]

CHAT_INPUT = 1
SUBCOMMAND, GROUP, STRING, INTEGER = 1, 2, 3, 4
IN_GUILDS_AND_BOT_DMS = [0, 1]
GUILD_INSTALL = [0]
MAX_DESCRIPTION = 100
CHINESE = ("zh-CN", "zh-TW")

_DECLARED = (
    *("type", "name", "description", "description_localizations", "options", "required", "choices"),
    *("value", "min_value", "max_value", "contexts", "integration_types"),
)


def menu(table: CommandTable) -> list[Json]:
    scope = {"type": CHAT_INPUT, "contexts": IN_GUILDS_AND_BOT_DMS, "integration_types": GUILD_INSTALL}
    return [_entry(table, (root,)) | scope for root in table.roots]


def is_current(table: CommandTable, registered: Iterable[Json]) -> bool:
    """Whether Discord has this menu already. It adds ids and leaves out defaults, and keeps no order."""

    def by_name(commands: Iterable[Json]) -> Json:
        return {command["name"]: _essence(command) for command in commands}

    return by_name(registered) == by_name(menu(table))


def picked(table: CommandTable, data: Mapping[str, Any]) -> tuple[str, Command | None]:
    """The line that an interaction stands for. A client's outdated menu may name no command of ours."""
    words = [data["name"]]
    options = data.get("options", [])
    while options and options[0]["type"] in (SUBCOMMAND, GROUP):
        words.append(options[0]["name"])
        options = options[0].get("options", [])
    values = {option["name"]: option["value"] for option in options}
    if command := _by_words(table).get(tuple(words)):
        return command.typed(values), command
    return "/" + " ".join([*words, *map(str, values.values())]), None


def _by_words(table: CommandTable) -> dict[tuple[str, ...], Command]:
    return {tuple(f"{command.path} {command.leaf}".split()): command for command in table}


def _entry(table: CommandTable, words: tuple[str, ...]) -> Json:
    if command := _by_words(table).get(words):
        options = [_option(argument) for argument in command.arguments]
        return {"type": SUBCOMMAND, **_named(words[-1], command.description), "options": options}
    depth = len(words)
    children = dict.fromkeys(path[: depth + 1] for path in _by_words(table) if path[:depth] == words)
    path = " ".join(words)
    named = _named(words[-1], table.roots.get(path) or table.by_path[path].description)
    return {"type": GROUP, **named, "options": [_entry(table, child) for child in children]}


def _option(argument: Argument) -> Json:
    option = {"type": STRING, **_named(argument.name, argument.description), "required": argument.required}
    if argument.choices:
        option["choices"] = [{"name": choice, "value": choice} for choice in argument.choices]
    if argument.bounds:
        option |= {"type": INTEGER, "min_value": argument.bounds[0], "max_value": argument.bounds[1]}
    return option


def _named(name: str, description: str) -> Json:
    # Names stay English, so that they match the commands quoted in replies.
    with language("zh"):
        chinese = excerpt(str(t(description)), MAX_DESCRIPTION)
    return {
        "name": name,
        "description": excerpt(description, MAX_DESCRIPTION),
        "description_localizations": dict.fromkeys(CHINESE, chinese),
    }


def _essence(node: Json) -> Json:
    kept = {
        key: value for key in _DECLARED if (value := node.get(key)) is not False and value not in (None, [])
    }
    return kept | {
        key: [_essence(child) for child in kept[key]] for key in ("options", "choices") if key in kept
    }
