"""Asking the model of the next prompt about every stored message."""

from botcmds.base.chat import Sender
from botcmds.core.conversation import find_conversation
from botcmds.openclaw.stores.transcripts import message_in
from botcmds.sessions.next_prompt import next_prompt
from tests.support.home import DM, OWNER
from tests.support.talk import moment


async def prompt_of(home, when, chat=DM, **options):
    view = await home.context.openclaw.view()
    conversation = await find_conversation(view, chat, Sender(OWNER))
    return await next_prompt(home.context, view, conversation, moment(when), **options)


def stored(store, pointer):
    with store.branch(pointer) as branch:
        return [message for placed in branch.forwards(0) if (message := message_in(*placed))]


def sights(prompt, pointer=None):
    """By text, for each message from the user's side: how it is seen, and the cause."""
    conversation = prompt.conversation
    messages = stored(conversation.store, pointer or conversation.pointer)
    found = {each.text: prompt.sight_of(each, pointer) for each in messages if each.is_user}
    return {text: " ".join(filter(None, (sight.how, sight.cause))) for text, sight in found.items()}
