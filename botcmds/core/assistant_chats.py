"""Fitting a reply to the assistant's own chats, where what is typed or pressed passes through OpenClaw."""

import re
from dataclasses import replace

from botcmds.base.chat import Chat
from botcmds.base.reply import Reply
from botcmds.base.text import Span, Text
from botcmds.openclaw.config.accounts import account_config, resolve_account
from botcmds.openclaw.view import View

_SESSION = re.compile(r"^/session(?= )")


def for_assistant_chat(reply: Reply, chat: Chat, view: View | None) -> Reply:
    """Suggest only commands that will arrive, and offer only buttons that will."""
    if reply.buttons and view and not _passes_presses(chat, view):
        reply = reply.without_buttons()
    if chat.channel == "telegram":
        # A press that spells a built-in command makes OpenClaw drop the messages still waiting in the chat.
        reply = replace(reply, buttons=[replace(b, command=_aliased(b.command)) for b in reply.buttons])
    # OpenClaw refuses its own `/session` to most of a group, Discord's picker gives it to the built-in,
    # and older releases keep it to themselves.
    if not (chat.is_group or chat.channel == "discord" or (view and not view.traits.dispatch_hook)):
        return reply
    buttons = [replace(button, command=_aliased(button.command)) for button in reply.buttons]
    return replace(reply, lines=[_aliased_line(line) for line in reply.lines], buttons=buttons)


def _aliased(command: str) -> str:
    return _SESSION.sub("/sess", command)


def _aliased_line(line: Text) -> Text:
    return Text(tuple(Span(_aliased(span.text), True) if span.is_code else span for span in line.spans))


def _passes_presses(chat: Chat, view: View) -> bool:
    if chat.channel != "telegram":
        return True
    account = resolve_account(view.data, chat.channel, chat.account)
    capabilities = account_config(view.data, chat.channel, account).get("capabilities")
    if isinstance(capabilities, list):
        return not capabilities or "inlinebuttons" in (str(name).strip().lower() for name in capabilities)
    scope = capabilities.get("inlineButtons") if isinstance(capabilities, dict) else None
    return scope not in ("off", "dm" if chat.is_group else "group")
