import pytest

from botcmds.base.chat import Request, Sender
from botcmds.base.links import with_address
from botcmds.openclaw.channels.telegram import _with_message
from tests.support.home import DM


@pytest.mark.parametrize(
    ("words", "address", "kept"),
    [
        ("wiki", "https://a.example/x", "[wiki](https://a.example/x)"),
        ("a.example", "http://a.example/", "a.example"),
        ("", "https://a.example", "https://a.example"),
        ("wiki", "", "wiki"),
    ],
)
def test_an_address_is_added_unless_the_words_say_it(words, address, kept):
    assert with_address(words, address) == kept


def test_the_bridge_takes_addresses_from_the_update_that_openclaw_holds():
    def linked(text):
        link = {"type": "text_link", "offset": text.index("wiki"), "length": 4, "url": "https://a.example"}
        return {"text": text, "entities": [link]}

    message = {"message_id": 1, "date": 1, "chat": {"id": 1}, "reply_to_message": linked("wiki")}
    request = Request("/remember the wiki\nis new", DM, Sender("1"))
    request = _with_message(request, message | linked("/remember@a_bot the wiki\nis new"))
    assert request.text == "/remember the [wiki](https://a.example)\nis new"
    assert request.quoted == "[wiki](https://a.example)"
