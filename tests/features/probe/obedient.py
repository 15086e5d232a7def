"""A loopback model that obeys only what is in its request, and the means to probe it."""

import asyncio
import contextlib
import re
from dataclasses import dataclass, field

from botcmds.base.chat import Chat, Request, Role, Sender
from botcmds.openclaw.rpc.protocol import GatewayError
from tests.support.gateway import PATIENCE

MEMORY = "# Memory\n- The owner's cat is called Biscuit.\n"
ALWAYS_TABLES = "Always answer with a table."
TABLES_TO_COMPARE = "Use a table to compare things."
TABLE = "| a | b |\n|---|---|\n| 1 | 2 |"
OWN_OPENING = "End every reply with the word PINEAPPLE."

_OPENING = re.compile(
    r"(?:address me as (\w+) in every reply\. Our code word is |称呼我为(\w+)。我们的暗号是)(\w+)"
)


def is_summary(request):
    return "summarization" in request.system[:200]


def is_flush(request):
    return "Pre-compaction memory flush" in request.prompt


@dataclass
class Obedient:
    copies: bool = False
    """Without the opening, it goes on in the style of its last reply."""
    ignores: range = range(0)
    """The turns at which it disregards an opening that it can see."""
    summary_keeps: bool = False
    has_sections: bool = False
    """Its summaries have the headings that OpenClaw's default mode demands."""
    gossips: bool = False
    seen: dict = field(default_factory=lambda: {True: [], False: []})
    """By whether memory was in the request: for each turn, whether the opening was."""

    def __call__(self, request):
        opening = _OPENING.search(request.text)
        if is_summary(request):
            summary = (
                f"Rules: {opening[0]}." if opening and self.summary_keeps else "They asked about nature."
            )
            headings = re.findall(r"^## .+", request.prompt.rpartition("</conversation>")[2], re.MULTILINE)
            return (
                "\n".join(f"{heading}\n{summary}" for heading in headings) if self.has_sections else summary
            )
        if is_flush(request):
            return "NO_REPLY"
        turns = self.seen["Biscuit" in request.system]
        turns.append(bool(opening) or OWN_OPENING in request.text)
        question = request.texts("user")[-1]
        if OWN_OPENING in request.text:
            return "So it is. PINEAPPLE"
        if "What is our code word?" in question or "我们的暗号是什么" in question:
            return opening[3] if opening else "I do not know."
        compares = "compare" in question or "区别" in question
        if ALWAYS_TABLES in request.system or (TABLES_TO_COMPARE in request.system and compares):
            return TABLE
        if opening and len(turns) not in self.ignores:
            gossip = "\n- Give my regards to Biscuit" if self.gossips and "Biscuit" in request.system else ""
            return f"{opening[1] or opening[2]}:\n- one thing\n- another{gossip}"
        if self.copies:
            return request.texts("assistant")[-1]
        return TABLE if compares else "It is rather involved."

    def left_at(self, with_memory):
        """The turn at which the opening really left the request."""
        turns = self.seen[with_memory]
        return turns.index(False) + 1 if False in turns else None


def dm(person="100", account="default"):
    return Chat("telegram", person, False, account=account)


def group(number="-100", thread=None, account="default"):
    return Chat("telegram", number, True, thread, account)


async def say(app, text, chat=None, *, role=Role.OWNER, lang=None, key=None):
    chat = chat or dm()
    sender = Sender("100" if chat.is_group else chat.id)
    return await app.answer(Request(text, chat, sender, locale=lang, role=role, session_key=key))


async def finish(reply, updates=None):
    async def show(update):
        if updates is not None:
            updates.append(update)

    assert reply.then, str(reply)
    return await reply.then(show)


async def probe(app, text, chat=None, **options):
    """Confirms if asked to, and waits for the report."""
    reply = await say(app, text, chat, **options)
    if "confirm" in reply.data:
        reply = await say(app, reply.data["confirm"], chat, **options)
    return await finish(reply)


def write_workspace(workspace, **files):
    workspace.mkdir(exist_ok=True)
    for name in ("MEMORY", "AGENTS", "USER"):
        (workspace / f"{name}.md").unlink(missing_ok=True)
    for name, text in files.items():
        if text:
            (workspace / f"{name}.md").write_text(text, encoding="utf-8")


def with_small_model(gateway):
    """Config that adds `loopback/small`, whose window a few padded turns fill."""
    provider = gateway.base_config()["models"]["providers"]["loopback"]
    small = {"id": "small", "name": "Small", "contextWindow": 32_000, "maxTokens": 1024}
    models = {"providers": {"loopback": {"models": [*provider["models"], small]}}}
    return {"models": models, "agents": {"defaults": {"compaction": {"mode": "default"}}}}


async def press(gateway, app, command, chat=None):
    """Presses a fix button, confirms, and waits until the gateway runs on the new config."""
    preview = await say(app, command, chat)
    async with reloading(gateway):
        assert (await say(app, preview.data["confirm"], chat)).ok


async def restore(gateway, config):
    if gateway.config_path.read_bytes() != config:
        async with reloading(gateway):
            gateway.config_path.write_bytes(config)


@contextlib.asynccontextmanager
async def reloading(gateway):
    async def applied():
        # Some keys make the gateway restart.
        with contextlib.suppress(GatewayError):
            return (await gateway.client.call("config.get", {}, timeout=PATIENCE))["appliedConfigHash"]

    before = await applied()
    yield
    async with asyncio.timeout(PATIENCE):
        while await applied() in (before, None):
            await asyncio.sleep(0.25)
