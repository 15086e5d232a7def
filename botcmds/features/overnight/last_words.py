"""Whether the assistant still gets the last thing that was said in the evening."""

from botcmds.base.i18n import t
from botcmds.base.reply import Problem
from botcmds.base.text import Text
from botcmds.sessions.next_prompt import Cause, NextPrompt, Seen, Sight
from botcmds.sessions.reset_records import Reset

_MESSAGES_SEARCHED = 2000


def sight_of_last_words(prompt: NextPrompt, reset: Reset | None, noted_at: int) -> Sight | None:
    """`reset` is the first since `noted_at`. None if the words are not on record. Reads the store."""
    conversation = prompt.conversation
    pointer = reset.pointer if reset else conversation.pointer
    try:
        latest = conversation.store.messages(pointer, _MESSAGES_SEARCHED, newest_first=True)
    except Problem:
        return None
    words = next((each for each in latest if each.is_said and each.at and each.at <= noted_at), None)
    return prompt.sight_of(words, pointer) if words else None


def describe_sight(sight: Sight | None) -> list[Text]:
    if sight is None or sight.seen is None:
        return [t("I cannot tell whether the assistant still sees last night's last words.")]
    if sight.seen:
        return [t("The assistant still sees last night's last words.")]
    if sight.how is Seen.SUMMARY:
        lost = t("A summary has replaced last night's last words.")
    elif sight.cause in (Cause.HISTORY_LIMIT, Cause.LOAD_LIMIT):
        lost = t("Last night's last words are no longer sent, as too much has been said since.")
    else:
        lost = t("The assistant no longer sees last night's last words.")
    if sight.cause and sight.cause.is_reset:
        return [lost, t("To bring them back: `/session resume`")]
    return [lost, t("To find them again: `/recall <words>`")]
