"""Noticing that botcmds itself was upgraded while it runs."""

import asyncio
from importlib.metadata import PackageNotFoundError, distribution

_LOOK_SECONDS = 5


def installed_files() -> str | None:
    """The installer's list of files and their hashes, which it writes last. None halfway through."""
    try:
        return distribution("botcmds").read_text("RECORD")
    except PackageNotFoundError:
        return None


async def until_upgraded() -> None:
    running = previous = await asyncio.to_thread(installed_files)
    while True:
        await asyncio.sleep(_LOOK_SECONDS)
        found = await asyncio.to_thread(installed_files)
        if found and found == previous != running:
            return
        previous = found
