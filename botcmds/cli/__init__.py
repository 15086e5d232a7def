"""The `botcmds` command. Each subcommand is imported only when it is run."""

import atexit
import gc
import io
import os
import sys
from importlib import import_module

import click

_SUBCOMMANDS = {
    "setup": "setup",
    "run": "run",
    "install": "install",
    "uninstall": "install",
    "say": "say",
    "demo": "demo",
    "doctor": "doctor",
    "log": "log",
}


class _Context(click.Context):
    def make_formatter(self) -> click.HelpFormatter:
        from botcmds.cli.help_text import TranslatedHelp

        return TranslatedHelp(self.terminal_width, self.max_content_width)


class _LazyGroup(click.Group):
    context_class = _Context

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        """With whole descriptions: one that click has shortened has no translation."""
        commands = filter(None, (self.get_command(ctx, name) for name in _SUBCOMMANDS))
        with formatter.section("Commands"):
            formatter.write_dl([(command.name or "", command.help or "") for command in commands])

    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(_SUBCOMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in _SUBCOMMANDS:
            return None
        command: click.Command = getattr(import_module(f"botcmds.cli.{_SUBCOMMANDS[cmd_name]}"), cmd_name)
        command.context_class = _Context
        return command


@click.group(cls=_LazyGroup, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="botcmds")
def botcmds() -> None:
    """Chat commands that explain, and fix, why an OpenClaw assistant forgot you."""


def main() -> None:
    if sys.getfilesystemencoding() == "ascii":
        # OpenClaw's paths are UTF-8 in any locale, and Python can be told so only as it starts.
        os.execv(sys.executable, [sys.executable, "-X", "utf8", *sys.orig_argv[1:]])
    # Replies hold Chinese and emoji, which a Windows pipe or the C locale would refuse.
    for stream in (sys.stdin, sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors="replace")
    # The collections at exit would take a sixth of a quick command's time, and free nothing that matters.
    atexit.register(gc.freeze)
    # Windows would otherwise expand `*`, `~` and `%NAME%` in the user's text.
    botcmds(windows_expand_args=False)
