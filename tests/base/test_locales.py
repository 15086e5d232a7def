"""The catalogues stay in step with the source, and with each other."""

import re

import pytest

from botcmds.base.i18n import LOCALES, catalogue
from scripts.update_catalogues import messages_in_source, translations

pytestmark = pytest.mark.parametrize("language", LOCALES)
HINT = "run python scripts/update_catalogues.py, translate, and run it again"


def test_every_message_and_no_other_is_translated(language):
    translated = {message for message, text in translations(LOCALES[language]).items() if text}
    assert translated == messages_in_source().keys(), HINT


def test_the_compiled_catalogue_is_current(language):
    written = translations(LOCALES[language])
    assert {message: catalogue(language).gettext(message) for message in written} == written, HINT


def test_translations_keep_their_values_and_code(language):
    for message, text in translations(LOCALES[language]).items():
        assert set(re.findall(r"\{\w+\}", text)) == set(re.findall(r"\{\w+\}", message)), message
        assert text.count("`") == message.count("`"), message
