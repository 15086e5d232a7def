"""The loopback assistant at work on its files, through OpenClaw's own tools.

await assistant_does(gateway, write("# Memory\\n"))  # in the owner's DM
await assistant_does(gateway, edit("tea", "coffee"), chat=supergroup(), user=User(222))

OpenClaw trusts a write only in the turn of someone whom `commands.ownerAllowFrom` names, as it does `USER`.
"""

import uuid
from dataclasses import dataclass

from tests.support.model import ModelRequest, ToolCall
from tests.support.telegram import USER


def write(content, path="MEMORY.md"):
    return ToolCall("write", {"path": path, "content": content})


def edit(old, new, path="MEMORY.md"):
    return ToolCall("edit", {"path": path, "edits": [{"oldText": old, "newText": new}]})


def delete(path="MEMORY.md"):
    return ToolCall("apply_patch", {"input": f"*** Begin Patch\n*** Delete File: {path}\n*** End Patch"})


@dataclass(frozen=True)
class Work:
    request: ModelRequest  # The turn's first, from before any tool ran.
    results: list[str]  # What each tool answered.


async def assistant_does(gateway, *calls, chat=None, user=USER):
    """One turn on Telegram, in which the model makes these tool calls in order and then answers."""
    text, usual, requests = f"Please see to it {uuid.uuid4().hex}", gateway.model.answer, []

    def answer(request):
        if text not in request.text or len(requests) > len(calls):
            return usual(request)
        requests.append(request)
        return calls[len(requests) - 1] if len(requests) <= len(calls) else "It is done."

    gateway.model.answer = answer
    try:
        await gateway.turn(text, chat, user=user, expect="It is done")
    finally:
        gateway.model.answer = usual
    return Work(requests[0], [request.texts("tool")[-1] for request in requests[1:]])


async def start_afresh(gateway, path="MEMORY.md"):
    """Leave no such file, and no record of it in OpenClaw."""
    await assistant_does(gateway, write("empty", path), delete(path))
