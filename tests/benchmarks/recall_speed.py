"""`/recall` in a chat of 100,000 messages, beside the real gateway's `sessions.search` of the same chat."""

import asyncio
import json
import os
import random
import time
import uuid
from itertools import accumulate, cycle

import psutil

from botcmds.app import App
from botcmds.base.chat import Chat, Request, Role, Sender
from botcmds.base.durations import MINUTE
from botcmds.base.times import now_ms
from botcmds.cli.terminal import finish
from botcmds.sessions.search import indexes
from tests.benchmarks.rig import UNLIMITED, medians, megabytes, scratch_home
from tests.support.gateway import PATIENCE, RealGateway
from tests.support.home import MAIN_KEY, OLD
from tests.support.talk import stamp
from tests.support.telegram import USER

MESSAGES = int(os.environ.get("BOTCMDS_TEST_MESSAGES", "100000"))
PERSON = str(USER.id)
SYLLABLES = [consonant + vowel for consonant in "bdfgklmnprtvz" for vowel in "aou"]
WORDS = [a + b + c for a in SYLLABLES for b in SYLLABLES for c in SYLLABLES[:13]]
random.Random(0).shuffle(WORDS)
QUERIES = {"common": WORDS[20:30], "rare": WORDS[5000:5010]}
"""The nth word is n times rarer than the first, as in any language."""


def write_chat(state, count):
    """In the JSON store. Each message has 30 words, and each hundredth opens a new sitting."""
    folder, session_id = state / "agents" / "main" / "sessions", str(uuid.uuid4())
    folder.mkdir(parents=True, exist_ok=True)
    chance, weights = random.Random(1), list(accumulate(1 / rank for rank in range(1, len(WORDS) + 1)))
    at = began = now_ms() - 4 * count * MINUTE
    with (folder / f"{session_id}.jsonl").open("w", encoding="utf-8") as file:
        print(
            json.dumps({"type": "session", "version": 3, "id": session_id, "timestamp": stamp(at)}), file=file
        )
        for number in range(count):
            at += MINUTE * (1 if number % 100 else 300)
            content = [{"type": "text", "text": " ".join(chance.choices(WORDS, cum_weights=weights, k=30))}]
            message = {"role": "assistant" if number % 2 else "user", "content": content, "timestamp": at}
            links = {"id": f"{number:08x}", "parentId": f"{number - 1:08x}" if number else None}
            print(
                json.dumps({"type": "message", **links, "timestamp": stamp(at), "message": message}),
                file=file,
            )
    entry = {"sessionId": session_id, "updatedAt": now_ms(), "sessionStartedAt": began}
    (folder / "sessions.json").write_text(json.dumps({MAIN_KEY: entry}), encoding="utf-8")


async def recall(app, words):
    request = Request(f"/recall {words}", Chat("telegram", PERSON, False), Sender(PERSON), role=Role.OWNER)
    assert len((await finish(await app.answer(request))).data["hits"]) == 5


async def cold_seconds(count):
    async with scratch_home() as home:
        home.release(OLD)
        write_chat(home.state, count)
        started = time.perf_counter()
        await recall(home.app, WORDS[0])
        return time.perf_counter() - started


async def measure():
    await cold_seconds(10)  # Loads the libraries.
    small, before = await cold_seconds(MESSAGES // 10), megabytes(psutil.Process())
    large = await cold_seconds(MESSAGES)
    figures = {
        "cold, s": large,
        "cold, a message: large over small": large / small / 10,
        "index, MB": max(held.index.size for held in indexes._held.values()) / 1e6,
        "process grew by, MB": megabytes(psutil.Process()) - before,
    }
    async with RealGateway(start=False) as gateway:
        write_chat(gateway.state_dir, MESSAGES)
        (await gateway.cli("doctor", "--fix", "--non-interactive")).check_returncode()
        await gateway.start()
        app = App(gateway.env | UNLIMITED)

        async def search(words):
            found = await gateway.client.call(
                "sessions.search", {"query": words, "limit": 5}, timeout=PATIENCE
            )
            return len(found["results"]) == 5

        try:
            async with asyncio.timeout(PATIENCE):
                while not await search(QUERIES["rare"][0]):  # It indexes in the background.
                    await asyncio.sleep(1)
            for name, words in QUERIES.items():
                ours, theirs = cycle(words), cycle(words)
                contenders = {
                    "/recall": lambda ours=ours: recall(app, next(ours)),
                    "sessions.search": lambda theirs=theirs: search(next(theirs)),
                }
                ms = await medians(contenders, 31)
                figures |= {f"warm, a {name} word: {each}, ms": value for each, value in ms.items()}
                figures[f"warm, a {name} word: /recall over sessions.search"] = (
                    ms["/recall"] / ms["sessions.search"]
                )
        finally:
            await app.close()
    return figures
