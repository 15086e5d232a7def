"""Keeping credentials out of the log, whichever library writes to it."""

import logging
import re
from contextlib import suppress

from botcmds.app import App
from botcmds.base.reply import Problem
from botcmds.openclaw.channels import CHANNELS
from botcmds.openclaw.config.secrets import assistant_bots

LOG_FORMAT, LOG_TIME = "%(asctime)s %(levelname)s %(message)s", "%Y-%m-%d %H:%M:%S"
_HIDDEN = "[hidden]"
_SHAPES = re.compile(r"(?<=/bot)\d+(?::|%3A)[\w-]+|(?<=://)[^/\s:@]+:[^/\s@]+(?=@)")


class RedactingFormatter(logging.Formatter):
    def __init__(self, app: App) -> None:
        super().__init__(LOG_FORMAT, LOG_TIME)
        self._app = app

    def format(self, record: logging.LogRecord) -> str:
        return redacted(self._app, super().format(record))


def redacted(app: App, line: str) -> str:
    line = _SHAPES.sub(_HIDDEN, line)
    bots = list(app.settings.companions)
    if view := app.context.openclaw.last_good:
        with suppress(Problem):
            bots += [bot for channel in CHANNELS for bot in assistant_bots(view, channel)]
    for bot in bots:
        line = line.replace(bot.secret, _HIDDEN)
    return line
