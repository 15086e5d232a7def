"""Whole OpenClaw state folders, each in a situation that users have run into. See tests/data/cases."""

import os
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

from botcmds.base.chat import Chat
from tests.support.home import ms

FOLDER = Path(__file__).parents[1] / "data" / "cases"
USER = "42"
USERS_DM = Chat("telegram", USER, False)

CASES = {
    # The folder: its release, and the time on 2026-12-11 at which its user asks.
    "backend-switch": ("2026.5.7", "09:08"),
    "cli-fallback-blamed-on-daily": ("2026.7.1-2", "09:15"),
    "codex-memory": ("2026.9.6", "09:05"),
    "collect-on-feishu": ("2026.9.6", "10:01"),
    "cron-message": ("2026.5.7", "09:02"),
    "dmscope-changed": ("2026.9.6", "09:05"),
    "empty-compaction-summary": ("2026.8.1", "08:25"),
    "feishu-topic-split": ("2026.4.23", "10:02"),
    "memory-search-paused": ("2026.6.5", "09:05"),
    "ollama-4096": ("2026.5.12", "09:07"),
    "other-channel-dm": ("2026.9.6", "09:05"),
    "overflow-reset": ("2026.4.9", "10:07"),
    "plugin-memory-never-written": ("2026.3.8", "09:05"),
    "pruned-session": ("2026.5.7", "09:05"),
    "sandbox-memory": ("2026.3.13", "09:05"),
    "save-on-auto-reset": ("2026.9.6", "08:00"),
    "status-ignores-pruning": ("2026.3.13", "09:05"),
    "store-not-imported": ("2026.9.5", "09:05"),
    "undo-refused-after-preset": ("2026.9.6", "09:05"),
    "why-misses-encoding": ("2026.9.6", "10:01"),
    "workspace-moved": ("2026.8.2", "09:05"),
    "wrong-budget-key": ("2026.9.6", "09:05"),
}


def open_case(home, name):
    """Put the case into `home`, and return its user's `ask(text, chat=USERS_DM, **options)`."""
    release, time = CASES[name]
    home.release(release)
    shutil.copytree(FOLDER / name, home.state, dirs_exist_ok=True)
    for dump in home.state.rglob("*.sql"):
        with closing(sqlite3.connect(dump.with_suffix(".sqlite"))) as connection:
            connection.executescript(dump.read_text(encoding="utf-8"))
        dump.unlink()
    written = ms("2026-12-01T00:00") / 1000
    os.utime(home.config_path, (written, written))
    home.clock = lambda: ms(f"2026-12-11T{time}")

    async def ask(text, chat=USERS_DM, **options):
        return await home.say(text, chat, **{"user": USER, **options})

    return ask
