from botcmds.base.reply import Button, Reply
from botcmds.base.text import code, plain


def test_a_button_becomes_a_line_in_its_labels_language_unless_its_command_is_shown():
    commands = {"Confirm": "/sess confirm a1", "Undo": "/forget p1", "撤销": "/forget p2"}
    reply = Reply([code("/session confirm a1")], buttons=[Button(plain(a), b) for a, b in commands.items()])
    assert str(reply).splitlines() == ["/session confirm a1", "Undo: /forget p1", "撤销：/forget p2"]
