"""How often an answer is among the five hits of `/recall`."""

from itertools import chain, groupby

from botcmds.cli.terminal import finish
from tests.benchmarks import recall_data
from tests.benchmarks.rig import scratch_home
from tests.support.home import OWNER
from tests.support.talk import Talk


def event_of(message):
    about = {"__openclaw": {"senderId": OWNER}} if message.is_user else {}
    content = [{"type": "text", "text": message.text}]
    return {
        "type": "message",
        "message": {"role": "user" if message.is_user else "assistant", "content": content, **about},
    }


async def answered(sample):
    """For each question, whether a hit is one of its evidence messages."""
    async with scratch_home() as home:
        talk = Talk(home)
        for at, messages in groupby(sample.messages, lambda message: message.at):
            talk.append(at, *map(event_of, messages))
        home.talked(last=at, sessionId=talk.session_id)
        results = []
        for question, evidence in sample.questions:
            reply = await finish(await home.say(f"/recall {question}"))
            wanted = {sample.messages[number].text for number in evidence}
            results.append(any(hit["text"] in wanted for hit in reply.data["hits"]))
        return results


async def measure():
    figures = {}
    for name, samples in (("English", recall_data.english()), ("Chinese", recall_data.chinese())):
        results, held_out = [await answered(sample) for sample in samples], recall_data.HELD_OUT[name]
        for part, chosen in (("tuned on", results[: held_out.start]), ("held out", results[held_out])):
            answers = list(chain(*chosen))
            figures[f"{name}, {part} ({len(answers)} questions), %"] = 100 * sum(answers) / len(answers)
    return figures
