"""The catalogues stay in step with the source."""

import re

from botcmds.base.i18n import catalogue
from scripts.update_catalogues import messages_in_source, translations

HINT = "run python scripts/update_catalogues.py, translate, and run it again"


def test_every_message_and_no_other_is_translated():
    translated = {message for message, text in translations().items() if text}
    assert translated == messages_in_source().keys(), HINT


def test_the_compiled_catalogue_is_current():
    written = translations()
    assert {message: catalogue("zh").gettext(message) for message in written} == written, HINT


def test_translations_keep_their_values_and_code():
    for message, text in translations().items():
        assert set(re.findall(r"\{\w+\}", text)) == set(re.findall(r"\{\w+\}", message)), message
        assert text.count("`") == message.count("`"), message
