"""A seeded walk of pins, edits and restarts beside a real gateway, checked at every turn.

Each fact is one made-up word, so that finding it in a request or a reply leaves no doubt.
"""

import asyncio
import contextlib
import random
import re
from collections import Counter
from dataclasses import dataclass, field

from tests.gateway.memory_oracle import MemoryOracle
from tests.support.assistant import assistant_does, edit, start_afresh, write
from tests.support.bridged import bridged
from tests.support.home import until
from tests.support.telegram import USER, User, dm, supergroup, topic

GUEST = User(222)
OWNERS_DM, GUESTS_DM = dm(), dm(GUEST)
GROUP, TOPIC, OTHER_TOPIC = supergroup(), topic(42), topic(43)
DMS, ROOMS = (OWNERS_DM, GUESTS_DM), (GROUP, TOPIC, OTHER_TOPIC)

WITHOUT_BOTCMDS = {
    "assistant_adds": 8,
    "assistant_rewrites": 3,
    "assistant_summarises": 4,
    "assistant_reformats": 3,
    "assistant_adds_private_words": 4,
    "guest_has_it_write": 1.5,
    "edit_by_hand": 3,
    "delete_by_hand": 0.5,
    "take_the_way_out": 6,
    "start_anew": 3,
    "restart_gateway": 0.4,
}
WITH_BOTCMDS = WITHOUT_BOTCMDS | {
    "pin_in_memory": 9,
    "pin_for_the_owner": 4,
    "pin_in_a_room": 6,
    "forget": 9,
    "undo": 3,
    "list_pins": 3,
    "stop_botcmds": 4,
}
_BLOCK = re.compile(r"(<!-- botcmds:pins:start.*?-->\n).*?(<!-- botcmds:pins:end)", re.S)
_PIN_LINE = re.compile(r"^- \[p\d+, [\d-]+\] (.*)$", re.M)
_NOT_A_NOTICE = "^(?!📌 MEMORY.md was rewritten)"
_MENDING_SECONDS = 30


@dataclass
class Fact:
    word: str
    said_in: object
    audience: set
    in_memory: bool
    label: str = ""
    is_live: bool = True
    is_left_in_file: bool = False  # Forgotten, with a warning that the file still has its words.
    recalled_in: set = field(default_factory=set)  # Chats whose history may hold it.


class Walk:
    def __init__(self, gateway, seed, steps):
        self.gateway, self.steps, self.random = gateway, steps, random.Random(seed)
        self.seed, self.trail, self.seen = seed, [], Counter()
        self.path, self.oracle = gateway.workspace / "MEMORY.md", MemoryOracle()
        self.facts, self.private_words, self.note = [], [], ""
        self._botcmds, self._words, self._replies_checked = None, 0, len(gateway.bot.sent)

    async def run(self, count, opening=()):
        """`opening` names the first steps, so that a short walk covers what matters most."""
        (self.gateway.workspace / "notes.txt").touch()  # OpenClaw refuses a workspace that became empty.
        await start_afresh(self.gateway)
        drawn = self.random.choices([*self.steps], [*self.steps.values()], k=count)
        try:
            for name in [*opening, *drawn][:count]:
                self.trail.append(name)
                print(len(self.trail), name, flush=True)
                self.seen[name] += 1
                touched = await getattr(self, name)()
                await self._let_botcmds_mend()
                chats = {touched or OWNERS_DM, self.random.choice([*DMS, *DMS, *ROOMS])}
                await asyncio.gather(*map(self._look_in, chats))
                self._check_replies()
        except (AssertionError, TimeoutError) as error:
            error.add_note(f"Seed {self.seed}, step {len(self.trail)}: {' '.join(self.trail[-15:])}")
            error.add_note(f"MEMORY.md:\n{self._read()}")
            error.add_note(f"Last said: {[call.text for call in self.gateway.bot.sent[-5:]]}")
            raise
        finally:
            await self.stop_botcmds()

    # What happens with or without botcmds.

    async def assistant_adds(self, **who):
        last, note = self.note, self._new_note()
        if last and last in self.oracle.text:
            call = edit(last, f"{last}\n- {note}")
        else:
            call = write(f"# Memory\n- {note}\n")
        await self._assistant_turn(call, f"{self.oracle.text}- {note}\n", note, **who)

    async def guest_has_it_write(self):
        await self.assistant_adds(chat=self.random.choice([GUESTS_DM, GROUP]), user=GUEST)

    async def assistant_rewrites(self):
        await self._assistant_changes(lambda text: "# Memory\n")

    async def assistant_summarises(self):
        await self._assistant_changes(lambda text: _BLOCK.sub(r"\1- Various facts.\n\2", text))

    async def assistant_reformats(self):
        await self._assistant_changes(lambda text: _PIN_LINE.sub(r"* \1", text))

    async def assistant_adds_private_words(self):
        self.private_words.append(word := self._new_word("private"))
        await self._assistant_changes(lambda text: _PIN_LINE.sub(rf"\g<0> ({word})", text))

    async def edit_by_hand(self):
        self.note = self._new_note()
        self.path.write_bytes(f"{self._read()}- {self.note}\n".encode())
        self.oracle.hand_writes(f"{self.oracle.text}- {self.note}\n")

    async def delete_by_hand(self):
        self.path.unlink(missing_ok=True)
        self.oracle.hand_writes("")

    async def take_the_way_out(self):
        copy = self._read()
        await start_afresh(self.gateway)
        self.path.write_bytes(copy.encode())
        self.oracle.owner_takes_the_way_out()

    async def start_anew(self, chat=None):
        chat = chat or self.random.choice([OWNERS_DM, *ROOMS])
        await self.gateway.turn("/new", chat, expect="New session")
        for fact in self.facts:
            fact.recalled_in.discard(chat)
        return chat

    async def restart_gateway(self):
        await self.gateway.restart()

    # What botcmds adds.

    async def pin_in_memory(self):
        ways = [("", OWNERS_DM), ("to:memory ", OWNERS_DM), ("to:memory ", GROUP)]
        # The first pin is asked about, and the answer is kept for later pins that name no place.
        option, chat = self.random.choice(ways) if self.facts else ways[0]
        await self._pin(option, chat, {*DMS, chat}, in_memory=True)

    async def pin_for_the_owner(self):
        await self._pin("to:me ", OWNERS_DM, {OWNERS_DM})

    async def pin_in_a_room(self):
        chat = self.random.choice(ROOMS)
        await self._pin(self.random.choice(["", "to:here "]), chat, {chat})
        return chat

    async def forget(self):
        if not (live := [fact for fact in self.facts if fact.is_live]):
            return await self.pin_in_memory()
        fact = self.random.choice(live)
        reply = await self._command(f"/forget {fact.label}", fact.said_in, "Forgotten")
        fact.is_live, fact.is_left_in_file = False, fact.word in self._read()
        assert "⚠️" in reply.text or not fact.is_left_in_file, f"{fact.word} silently stays in the file"
        self.seen["left in the file"] += fact.is_left_in_file
        return await self.start_anew(fact.said_in)

    async def undo(self):
        if not (forgotten := [fact for fact in self.facts if not fact.is_live]):
            return await self.forget()
        fact = self.random.choice(forgotten[-3:])
        await self._command(f"/forget undo {fact.label}", fact.said_in, "Pinned again")
        fact.is_live = True
        return fact.said_in

    async def list_pins(self):
        chat = self.random.choice([*DMS, *ROOMS])
        user = USER if chat == OWNERS_DM else GUEST
        reply = await self._command("/remember", chat, "[Pp]inned here", user)
        for fact in self.facts:
            if fact.said_in == chat:
                assert (fact.word in reply.text) is fact.is_live, f"The list is wrong about {fact}"
        return chat

    async def stop_botcmds(self):
        """It stays stopped until the next command."""
        if self._botcmds:
            await self._botcmds.aclose()
        self._botcmds = None

    async def _pin(self, option, chat, audience, in_memory=False):
        self.facts.append(fact := Fact(self._new_word("fact"), chat, audience, in_memory))
        is_first = len(self.facts) == 1
        text = f"/remember {option}The word is {fact.word}"
        reply = await self._command(text, chat, "others would get this too" if is_first else "Pinned:")
        if is_first:
            assert fact.word not in self._read()
            sent = self.gateway.bot.sent
            before = len(sent)
            self.gateway.telegram.press(reply, "Put it in MEMORY.md")
            reply = await sent.wait_for(lambda call: "Pinned:" in call.text, since=before)
        fact.label = re.search(r"\bp\d+\b", reply.text)[0]

    async def _command(self, text, chat, expect, user=USER):
        if not self._botcmds:
            self._botcmds = contextlib.AsyncExitStack()
            await self._botcmds.enter_async_context(bridged(self.gateway))
        for fact in self.facts:
            if fact.is_live or fact.label in text.split():
                fact.recalled_in.add(chat)
        reply = (await self.gateway.turn(text, chat, user=user, expect=_NOT_A_NOTICE, timeout=60)).reply
        assert re.search(expect, reply.text), f"{text}: {reply.text}"
        return reply

    async def _assistant_changes(self, change):
        note = self._new_note()
        real, without_botcmds = (f"{change(text)}- {note}\n" for text in (self._read(), self.oracle.text))
        await self._assistant_turn(write(real), without_botcmds, note)

    async def _assistant_turn(self, call, without_botcmds, note, chat=OWNERS_DM, user=USER):
        work = await assistant_does(self.gateway, call, chat=chat, user=user)
        assert "Successfully" in work.results[0]
        self._check_prompt(chat, work.request)
        self.oracle.assistant_writes(without_botcmds, for_owner=user == USER)
        self.note = note
        for fact in self.facts:
            if fact.word in str(call.arguments):
                fact.recalled_in.add(chat)

    # The checks.

    @property
    def _can_mend(self):
        return self._botcmds and not (self.oracle.is_edited or self.oracle.is_left_out)

    async def _let_botcmds_mend(self):
        if self._can_mend:
            wanted = [fact.word for fact in self.facts if fact.is_live and fact.in_memory]
            await until(lambda: all(word in self._read() for word in wanted), _MENDING_SECONDS)

    async def _look_in(self, chat):
        user = USER if chat == OWNERS_DM else GUEST
        turn = await self.gateway.turn(self._new_word("hello"), chat, user=user, expect=r"^Reply \d")
        self._check_prompt(chat, turn.request)

    def _check_prompt(self, chat, request):
        if self.note:
            is_given = chat in DMS and self.oracle.gives(self.note)
            assert (self.note in request.system) is is_given, f"MEMORY.md in {chat} should be {is_given}"
            self.seen["loaded" if is_given else "left out"] += chat in DMS
        self._check_audiences(chat, request.text, knows_the_file=chat in DMS)
        for fact in (fact for fact in self.facts if chat in fact.audience):
            if not fact.is_live and not (fact.is_left_in_file and chat in DMS):
                known = request.system if chat in fact.recalled_in else request.text
                assert fact.word not in known, f"{chat} still gets the forgotten {fact}"
                self.seen["forgotten and gone"] += 1
            # Only the file takes a pin to another person's DM.
            elif fact.is_live and (chat != GUESTS_DM or self._can_mend):
                assert fact.word in request.system, f"{chat} does not get {fact}"
                self.seen["pin reached" if self._botcmds else "pin reached while stopped"] += 1
        self.seen["prompts"] += 1

    def _check_replies(self):
        replies = self.gateway.bot.sent[self._replies_checked :]
        self._replies_checked += len(replies)
        for reply in replies:
            chat = next(chat for chat in (*DMS, *ROOMS) if reply.went_to(chat))
            self._check_audiences(chat, str(reply.params), knows_the_file=chat == OWNERS_DM)
            if chat == OWNERS_DM:  # A notice may quote a pin, and Telegram's plugin quotes the notice.
                for fact in (fact for fact in self.facts if fact.word in reply.text and fact.is_live):
                    fact.recalled_in.add(chat)

    def _check_audiences(self, chat, text, *, knows_the_file):
        barred = [fact.word for fact in self.facts if chat not in fact.audience]
        barred += [] if knows_the_file else self.private_words
        assert not (leaked := [word for word in barred if word in text]), f"{leaked} reached {chat}"

    def _read(self):
        try:
            return self.path.read_bytes().decode()
        except FileNotFoundError:
            return ""

    def _new_note(self):
        return self._new_word("note")

    def _new_word(self, kind):
        self._words += 1
        return f"{kind}{self.seed}x{len(self.steps)}x{self._words}z"
