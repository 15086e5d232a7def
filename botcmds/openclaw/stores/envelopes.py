"""What OpenClaw's channel plugins write around a person's words before they are stored."""

import re

_EVENTS = re.compile(r"\A(?:System: .*\n)+\n")
_FEISHU_HEAD = re.compile(
    r'\A\[message_id: om_[^\]\n]*\]\n[^\n]{1,200}?: (?:\[Replying to: ".*?"\]\n\n)?', re.DOTALL
)
_FEISHU_NOTE = re.compile(
    r"\[System: (?:The content may include mention tags|If user_id is|Your reply will automatically"
    r"|Feishu users mentioned|The bot encountered a Feishu|This message @mentions).*\]"
)
_FEISHU_MENTION = re.compile(r'<at user_id="[^"\n]{1,80}">([^<\n]{0,200})</at>')
_TIME = re.compile(r"^\[[^\]\n]{0,200}\d{4}-\d\d-\d\d \d\d:\d\d[^\]\n]{0,40}\] ", re.MULTILINE)


def own_words(text: str) -> str:
    """Less the gateway's latest events, and Feishu's id, speaker, quote and notes on mentions."""
    text, has_head = _FEISHU_HEAD.subn("", _EVENTS.sub("", text))
    while text.endswith("]") and _FEISHU_NOTE.fullmatch((parts := text.rpartition("\n"))[2]) and parts[1]:
        text = parts[0].rstrip()
    return _FEISHU_MENTION.sub(r"@\1", text) if has_head else text


def without_time(text: str) -> str:
    """Older releases put the time before a message, which must not pass for a date that someone wrote."""
    return _TIME.sub("", text)
