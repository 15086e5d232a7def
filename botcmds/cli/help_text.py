"""`--help` in the configured language, or else the system's. Imported only when help is shown."""

import os
import re
from collections.abc import Iterable
from contextlib import suppress

import click

from botcmds.base.i18n import gettext_noop, language, translate
from botcmds.base.reply import Problem
from botcmds.cli.system_language import system_language
from botcmds.cli.terminal import chosen_language

CLICKS_OWN = (
    gettext_noop("Usage: "),
    gettext_noop("Options"),
    gettext_noop("Commands"),
    gettext_noop("Show this message and exit."),
    gettext_noop("Show the version and exit."),
    gettext_noop("[default: "),
)
_HELP_AND_EXTRAS = re.compile(r"(.*?)( *\[[^][]*\])?", re.DOTALL)


class TranslatedHelp(click.HelpFormatter):
    def __init__(self, width: int | None, max_width: int | None) -> None:
        super().__init__(width=width, max_width=max_width)
        self._language = system_language(os.environ)
        # Help must work when the settings do not.
        with suppress(Problem):
            self._language = chosen_language(os.environ) or self._language

    def _translated(self, message: str) -> str:
        with language(self._language):
            return message and translate(message)

    def write_usage(self, prog: str, args: str = "", prefix: str | None = None) -> None:
        super().write_usage(prog, args, self._translated(prefix or "Usage: "))

    def write_heading(self, heading: str) -> None:
        super().write_heading(self._translated(heading))

    def write_text(self, text: str) -> None:
        super().write_text(self._translated(text))

    def write_dl(self, rows: Iterable[tuple[str, str]], col_max: int = 30, col_spacing: int = 2) -> None:
        super().write_dl([(term, self._meaning(text)) for term, text in rows], col_max, col_spacing)

    def _meaning(self, text: str) -> str:
        match = _HELP_AND_EXTRAS.fullmatch(text)
        assert match
        extras = (match[2] or "").replace("[default: ", self._translated("[default: "))
        return self._translated(match[1]) + extras
