"""The real plugin in Node, with its hooks called as OpenClaw calls them for a Telegram group."""

import asyncio
import contextlib
import itertools
import json
import os
import shutil
from pathlib import Path

from botcmds.adapters.openclaw.layout import plugin_folder
from tests.support.gateway import NotInstalled, search_path
from tests.support.home import GROUP, GROUP_KEY, OWNER

_ids = itertools.count(1)


def arrival(text):
    ids = {"messageId": str(next(_ids)), "senderId": OWNER}
    received = {"from": f"telegram:group:{GROUP.id}", "content": text, "metadata": ids}
    dispatched = {"content": text, "channel": "telegram", "sessionKey": GROUP_KEY, "isGroup": True, **ids}
    return [
        ["message_received", received, {"channelId": "telegram", "accountId": "default"}],
        ["before_dispatch", dispatched, {"accountId": "default", "conversationId": GROUP.id}],
    ]


def turn(text="hello", trigger="user"):
    context = {"sessionKey": GROUP_KEY, "channel": "telegram", "channelId": GROUP.id, "senderId": OWNER}
    return [*arrival(text), ["before_prompt_build", {"prompt": text}, context | {"trigger": trigger}]]


@contextlib.asynccontextmanager
async def plugin_host(locations, env=None):
    """Gives a function that runs hooks, and returns the last one's `result` and the `ms` that all took."""
    node = shutil.which("node", path=search_path() if os.environ.get("BOTCMDS_TEST_OPENCLAW") else None)
    if not node:
        raise NotInstalled("Node is not installed")
    script, pipe = Path(__file__).with_suffix(".mjs"), asyncio.subprocess.PIPE
    plugin = plugin_folder(locations) / "index.js"
    process = await asyncio.create_subprocess_exec(
        node, script, plugin, stdin=pipe, stdout=pipe, env=env and os.environ | env
    )

    async def run(hooks):
        process.stdin.write(json.dumps(hooks).encode() + b"\n")
        return json.loads(await process.stdout.readline())

    try:
        yield run
    finally:
        process.kill()
        await process.wait()
