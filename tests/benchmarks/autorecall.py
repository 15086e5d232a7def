"""A long conversation through the real gateway and several compactions, and then its questions."""

import statistics
import time
from itertools import groupby

from botcmds.app import App
from botcmds.base.chat import Request, Role, Sender
from botcmds.openclaw.prompt.tokens import estimate_tokens
from botcmds.openclaw.stores.transcripts import RECALLED_TAG
from tests.benchmarks.recall_data import english
from tests.benchmarks.rig import UNLIMITED
from tests.support.bridged import bridged_process
from tests.support.gateway import RealGateway
from tests.support.home import DM, MAIN_KEY

COMPACTIONS = 4
CONFIG = {"agents": {"defaults": {"compaction": {"mode": "default", "keepRecentTokens": 2000}}}}


def turns_of(messages):
    """What the user says and what the model answers. Messages in a row from one side go as one."""
    runs = [
        (is_user, "\n".join(each.text for each in run))
        for is_user, run in groupby(messages, lambda m: m.is_user)
    ]
    texts = [*([] if runs[0][0] else ["Hello."]), *(text for _, text in runs), "I see."]
    return list(zip(texts[::2], texts[1::2], strict=False))


async def tell(gateway, messages):
    turns = turns_of(messages)
    for number, (said, answer) in enumerate(turns, 1):
        gateway.model.answer = lambda request, answer=answer: answer
        await gateway.turn(said)
        if number % (len(turns) // COMPACTIONS) == 0:
            gateway.model.answer = lambda request: "Two friends caught up on each other's news."
            await gateway.turn("/compact", expect="(?i)compacted")
    gateway.model.answer = lambda request: "Let me think."


def has_any(request, texts):
    """Quoted text is escaped, once or more."""
    readable = request.text.replace("\\", "")
    return any(text.replace("\\", "").replace("\n", "n") in readable.replace("\n", "n") for text in texts)


async def measure():
    sample = list(english())[-1]  # The ranking was not tuned on it.
    found, ms, tokens = {"on": [], "off": []}, {"on": [], "off": []}, []
    async with RealGateway(config=CONFIG, start=False) as gateway, bridged_process(gateway, **UNLIMITED):
        await tell(gateway, sample.messages)
        app = App(gateway.env | UNLIMITED)
        try:
            entry = await (await app.context.openclaw.view()).store("main").fetch(MAIN_KEY)
            for question, evidence in sample.questions:
                for setting in found:
                    command = Request(f"/session autorecall {setting}", DM, Sender(DM.id), role=Role.OWNER)
                    assert (await app.answer(command)).ok
                    started = time.perf_counter()
                    request = (await gateway.turn(question)).request
                    ms[setting].append((time.perf_counter() - started) * 1000)
                    found[setting].append(has_any(request, (sample.messages[n].text for n in evidence)))
                    tokens.append(
                        estimate_tokens(request.prompt.partition(f"<{RECALLED_TAG}>")[2].partition("</")[0])
                    )
        finally:
            await app.close()
    added = statistics.median(on - off for on, off in zip(ms["on"], ms["off"], strict=True))
    return {
        "compactions": entry.compactions,
        "questions": len(sample.questions),
        "evidence in the request without, %": 100 * statistics.mean(found["off"]),
        "evidence in the request with autorecall, %": 100 * statistics.mean(found["on"]),
        "most tokens quoted": max(tokens),
        "a turn without, ms": statistics.median(ms["off"]),
        "added to a turn, %": 100 * added / statistics.median(ms["off"]),
    }
