"""How a command is declared. The parser, help, menus and reference page derive from the declarations."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from enum import Enum, auto

from botcmds.base.chat import Role
from botcmds.base.i18n import gettext_noop, translate

ALIASES = {"sess": "session"}
SESSION_SPELLING = "会话"


class Effect(Enum):
    """A change waits for a locked database and for a config that is still loading. A look does neither."""

    LOOKS = auto()
    CHANGES_WITH_ARGUMENTS = auto()
    CHANGES = auto()


@dataclass(frozen=True)
class Argument:
    name: str
    description: str
    required: bool = False
    choices: tuple[str, ...] = ()
    bounds: tuple[int, int] | None = None
    """Set for a whole number."""
    prefix: str = ""
    """Typed before the value."""
    spellings: tuple[str, ...] = ()
    """Chinese for each of the choices, in their order."""
    in_chinese: str = ""
    """How the Chinese help writes it, before any spellings. Up to a colon, it stands for the prefix."""

    def choice(self, folded: str) -> str | None:
        word = folded.rstrip(".。")
        return (
            word if word in self.choices else dict(zip(self.spellings, self.choices, strict=False)).get(word)
        )

    def first_choice(self, folded: str) -> tuple[str | None, str]:
        """The choice that the text opens with, and the rest. Chinese needs no space between them."""
        word, _, rest = folded.partition(" ")
        if found := self.choice(word):
            return found, rest
        opening = max(filter(folded.startswith, self.spellings), key=len, default="")
        return self.choice(opening), folded.removeprefix(opening).strip()

    @property
    def chinese_usage(self) -> str:
        shown = self.in_chinese + "|".join(self.spellings)
        return shown if self.required else f"[{shown}]"

    @property
    def usage(self) -> str:
        shown = self.prefix + ("|".join(self.choices) or translate(f"<{self.name}>"))
        return shown if self.required else f"[{shown}]"


@dataclass(frozen=True)
class Command:
    path: str
    role: Role
    """The least role. A handler may ask for more, for some of what it does."""
    description: str
    arguments: tuple[Argument, ...] = ()
    leaf: str = ""
    """An optional last word, for menus in which a command cannot also have subcommands."""
    personal: bool = False
    """Its replies are of use to the asker alone."""
    summary: str = ""
    """For a command of one word: its line in a menu, if that is not its description."""
    spellings: tuple[str, ...] = ()
    """Chinese for its last word. The help shows the first."""
    implied_by: str = ""
    """A pattern for Chinese arguments that need no word before them, as in `/会话 私聊闲置7天`."""
    effect: Effect = Effect.CHANGES

    def only_looks(self, arguments: str) -> bool:
        return self.effect is Effect.LOOKS or (self.effect is Effect.CHANGES_WITH_ARGUMENTS and not arguments)

    @property
    def usage(self) -> str:
        return " ".join([f"/{self.path}", *(argument.usage for argument in self.arguments)])

    def typed(self, values: dict[str, object]) -> str:
        """The command line that a menu's filled-in options stand for."""
        given = [f"{a.prefix}{values[a.name]}" for a in self.arguments if values.get(a.name) is not None]
        return " ".join(filter(None, [f"/{self.path}", self.leaf, *given]))


class CommandTable:
    def __init__(self, commands: Iterable[Command]) -> None:
        self.by_path = {command.path: command for command in commands}
        self.roots = {"session": gettext_noop("When this conversation resets, and why")} | {
            path: command.summary or command.description
            for path, command in self.by_path.items()
            if " " not in path
        }
        """Each first word, with its line in a menu."""

    def __iter__(self) -> Iterator[Command]:
        return iter(self.by_path.values())

    def children(self, path: str) -> list[str]:
        """The words that can follow `path`."""
        depth = len(path.split())
        return list(
            dict.fromkeys(known.split()[depth] for known in self.by_path if known.startswith(f"{path} "))
        )

    def implied(self, path: str, text: str) -> Command | None:
        """The command below `path` whose arguments `text` plainly is."""
        below = (c for c in self if c.implied_by and c.path.startswith(f"{path} "))
        return next((command for command in below if re.match(command.implied_by, text)), None)

    def spellings(self, path: str = "") -> dict[str, str]:
        """The Chinese words that can follow `path`, longest first, each with the path that it leads to.

        A word may pass over a level, as in `/会话 预设`. Straight after the slash only a look
        may, as in `/帮助`.
        """
        below = [command for command in self if command.path.startswith(f"{path} ".lstrip())]
        if not path:
            below = [
                c
                for c in below
                if " " not in c.path or (c.path.startswith("session") and c.effect is Effect.LOOKS)
            ]
        deepest_first = sorted(below, key=lambda command: -command.path.count(" "))
        words = {word: command.path for command in deepest_first for word in command.spellings}
        words |= {} if path else {SESSION_SPELLING: "session"}
        return dict(sorted(words.items(), key=lambda item: -len(item[0])))
