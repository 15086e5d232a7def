"""A random walk through a real gateway's chats. The model foretells the request of each message."""

import asyncio
import random
import re
import uuid
from collections import Counter
from dataclasses import dataclass, field

from botcmds.base.chat import Chat, Sender
from botcmds.base.times import now_ms
from botcmds.core.conversation import find_conversation
from botcmds.openclaw.prompt.summary import fold_spaces
from botcmds.openclaw.rpc.protocol import GatewayRefused
from botcmds.openclaw.stores.branch import role_of
from botcmds.openclaw.stores.transcripts import message_in
from botcmds.sessions.next_prompt import Seen, next_prompt
from tests.support.gateway import PATIENCE
from tests.support.telegram import USER, User

MARKER = re.compile(r"zq[g-p]{6}")
QUOTING = "<<<BEGIN_OPENCLAW_INTERNAL_CONTEXT>>>"
SUMMARY = """## Decisions
{noted}

## Open TODOs
None.

## Constraints/Rules
None.

## Pending user asks
{last}

## Exact identifiers
None."""
RESET_MARGIN = 15_000
"""A reset that falls due between the question and the message is nobody's error."""


@dataclass
class Place:
    telegram: object
    user: User = USER
    said: dict = field(default_factory=dict)
    """By marker: the stored message and where it was read."""

    @property
    def chat(self):
        place = self.telegram
        return Chat("telegram", str(place.id), place.type != "private", place.topic and str(place.topic))


class Walk:
    def __init__(self, gateway, app, seed):
        self.gateway, self.context, self.random = gateway, app.context, random.Random(seed)
        self._letters = random.Random(f"{seed} {len(gateway.model.requests)}")
        self.reply_length = 0
        self.is_new = gateway.release == "new"
        self.tally, self.steps = Counter(), Counter()
        self.overclaimed, self.missed, self.mistimed = [], [], []
        gateway.model.answer = self._answer

    def _answer(self, request):
        if "summarization assistant" in request.system:
            markers = MARKER.findall(request.prompt)
            noted = ", ".join(f"{marker} noted" for marker in markers[::3]) or "None."
            return SUMMARY.format(noted=noted, last=f"Answer {markers[-1]}." if markers else "None.")
        return "NO_REPLY" if "memory flush" in request.prompt else self.text(self.reply_length)

    def marker(self):
        return "zq" + "".join(self._letters.choices("ghijklmnop", k=6))

    def text(self, length):
        return f"{self.marker()} {'word ' * (length // 5)}end"

    async def conversation(self, place):
        view = await self.context.openclaw.view()
        return view, await find_conversation(view, place.chat, Sender(str(place.user.id)))

    async def prompt(self, place, message=None):
        return await next_prompt(self.context, *await self.conversation(place), now_ms(), message=message)

    async def step(self, place):
        actions = {self.say: 8, self.say_much: 9, self.edit_file: 1.5}
        if len(place.said) >= 6:
            actions |= {self.compact: 0.8, self.reset: 0.4, self.switch_model: 0.8}
            actions |= {self.rewind: 0.8, self.chatter: 2 * place.chat.is_group} if self.is_new else {}
        [action] = self.random.choices(list(actions), list(actions.values()))
        await self.do(action, place)

    async def do(self, action, place):
        self.steps[action.__name__] += 1
        await action(place)
        await self.settle(place)

    async def say_much(self, place):
        await self.say(place, 3900 if self.is_new else 12_000)

    async def say(self, place, length=20):
        """Returns whether it set off a compaction."""
        text = self.text(length)
        prompt = await self.prompt(place, text)
        if (deadline := prompt.forecast.next_reset) and deadline - now_ms() < RESET_MARGIN:
            await asyncio.sleep((deadline - now_ms()) / 1000 + 0.1)
            prompt = await self.prompt(place, text)
        sights = {marker: prompt.sight_of(*where) for marker, where in place.said.items()}
        request = await self.send(place, text)
        await self.settle(place)
        self._compare(place, prompt, sights, request)
        events = await self._read(place)
        return self._check_compaction(place, prompt, text, events)

    async def send(self, place, text):
        gateway, asked = self.gateway, len(self.gateway.model.requests)
        if self.is_new:
            await gateway.turn(f"{text} @assistant_bot", place.telegram, user=place.user)
        else:
            await gateway.agent_turn(text, (await self.conversation(place))[1].key)
        own = (each for each in gateway.model.requests[asked:] if text in each.prompt and each.tools)
        return next(each for each in own if "memory flush" not in each.prompt)

    async def compact(self, place):
        if self.is_new:
            await self.gateway.turn("/compact@assistant_bot", place.telegram, user=place.user)
        else:
            await self._call(
                "chat.send", place, "sessionKey", message="/compact", idempotencyKey=uuid.uuid4().hex
            )
            await asyncio.sleep(2)

    async def reset(self, place):
        await self._call("sessions.reset", place, "key")

    async def switch_model(self, place):
        is_small = (await self.prompt(place)).model.name == "loopback/small"
        await self._call(
            "sessions.patch", place, "key", model="loopback/model" if is_small else "loopback/small"
        )

    async def rewind(self, place):
        events = await self._read(place)
        since = max((index for index, event in enumerate(events) if event["type"] == "reset"), default=0)
        if asked := [event["id"] for event in events[since:] if role_of(event) == "user"][1:]:
            await self._call("sessions.rewind", place, "sessionKey", entryId=self.random.choice(asked[-3:]))

    async def chatter(self, place):
        """Messages that do not mention the assistant take places in Telegram's quoted window."""
        for _ in range(self.random.randint(1, 3)):
            self.gateway.telegram.say("just talking", place.telegram, user=place.user, to=self.gateway.bot)
        await asyncio.sleep(2)

    async def edit_file(self, place):
        name = self.random.choice(["MEMORY.md", "MEMORY.md", "AGENTS.md", "USER.md"])
        lines = (
            f"- {self.text(self.random.randint(20, 400))}\n" for _ in range(self.random.choice([2, 12, 30]))
        )
        (self.gateway.workspace / name).write_text("".join(lines), encoding="utf-8")

    async def settle(self, place):
        """A flush or a compaction may follow a reply."""
        async with asyncio.timeout(PATIENCE):
            before = None
            while True:
                _, conversation = await self.conversation(place)
                entry, requests = conversation.entry, len(self.gateway.model.requests)
                if not (entry and conversation.store.is_answering(entry)) and before == (entry, requests):
                    prompt = await self.prompt(place, "")
                    if not (prompt.fill.is_due and now_ms() - entry.updated_at < 6000):
                        return
                before = entry, requests
                await asyncio.sleep(0.25)

    async def _call(self, method, place, key_name, **params):
        params[key_name] = (await self.conversation(place))[1].key
        async with asyncio.timeout(PATIENCE):
            while True:
                try:
                    return await self.gateway.client.call(method, params, timeout=PATIENCE)
                except GatewayRefused as refusal:
                    if "is working" not in str(refusal):
                        raise
                await asyncio.sleep(0.5)

    async def _read(self, place):
        _, conversation = await self.conversation(place)
        pointer = conversation.store.current(conversation.entry)
        with conversation.store.branch(pointer) as branch:
            events = list(branch.forwards(0))
        for message in filter(None, (message_in(*placed) for placed in events)):
            if marker := MARKER.search(message.text):
                place.said.setdefault(marker[0], (message, pointer))
        return [event for _, event in events]

    def _compare(self, place, prompt, sights, request):
        everything = fold_spaces(request.text)
        turns = [text for text in request.texts("user", "assistant") if "<summary>" not in text]
        history = fold_spaces(" ".join(text.partition(QUOTING)[0] for text in turns))
        for marker, sight in sights.items():
            text = fold_spaces(place.said[marker][0].text)
            is_there = text in everything
            is_right = is_there == sight.seen and (text in history) == (sight.how is Seen.VERBATIM)
            self._count(
                " ".join(filter(None, (sight.how, sight.cause))),
                sight.seen,
                is_there,
                is_right,
                (place.chat.id, marker, sight),
            )
        for file in prompt.memory.files:
            for line in re.finditer(r"zq.*end", file.text):
                sees, is_there = file.sees(*line.span()), line[0] in request.system
                kind = " ".join(filter(None, ("file", file.reach, file.cause)))
                self._count(kind, sees, is_there, sees == is_there, (place.chat.id, file.name, file.reach))

    def _count(self, kind, claimed, is_there, is_right, detail):
        self.tally[kind + "?" * (claimed is None)] += 1
        if claimed and not is_there:
            self.overclaimed.append((self.steps.total(), *detail))
        elif claimed is not None and not is_right:
            self.missed.append((self.steps.total(), *detail))

    def _check_compaction(self, place, prompt, text, events):
        """Whether one came with this message. It must have come first exactly if that was predicted."""
        own = next(index for index, event in enumerate(events) if text in str(event.get("message")))
        reply = next(index for index in range(own, len(events)) if role_of(events[index]) == "assistant")
        earlier = prompt.conversation.compaction
        last = max((index for index in range(own) if role_of(events[index]) == "assistant"), default=0)
        found = [
            index
            for index in range(last, len(events))
            if events[index]["type"] == "compaction"
            and not (earlier and events[index]["summary"] == earlier.summary and index < own)
        ]
        came_first = any(index < reply for index in found)
        self.steps["compactions before a turn"] += came_first
        self.steps["compactions after a reply"] += any(index > reply for index in found)
        if came_first != (prompt.fill.is_due and not prompt.conversation.due_reset):
            self.mistimed.append((self.steps.total(), place.chat.id, came_first, prompt.fill))
        return bool(found)

    def count(self, *, of_files, decided):
        return sum(
            n
            for kind, n in self.tally.items()
            if kind.startswith("file") == of_files and kind.endswith("?") != decided
        )
