import random

import pytest

from botcmds.openclaw.stores.envelopes import own_words

HEAD = "[message_id: om_18f7]\n小王: "
NOTES = (
    '\n\n[System: The content may include mention tags in the form <at user_id="...">name</at>.]'
    '\n[System: If user_id is "ou_1", that mention refers to you.]'
    "\n\n[System: Your reply will automatically @mention: Ann. Do not write @xxx yourself.]"
)


@pytest.mark.parametrize(
    ("stored", "words"),
    [
        (f"{HEAD}时间: 十点", "时间: 十点"),
        (f'{HEAD}[Replying to: "one\ntwo"]\n\n好的', "好的"),
        (f'{HEAD}<at user_id="ou_2">Ann</at> 你来看看{NOTES}', "@Ann 你来看看"),
        (f"System: Feishu: configured\nSystem: [2027-01-03 00:42] Exec done\n\n{HEAD}好", "好"),
        ("Look\n\n[System: This message @mentions the following users: Ann (open_id: ou_2).]", "Look"),
        (f"{HEAD}My log ends in\n[System: halted]", "My log ends in\n[System: halted]"),
    ],
)
def test_only_the_persons_words_are_left(stored, words):
    assert own_words(stored) == words


def test_any_text_comes_back_from_its_envelope_and_is_left_alone_without_one():
    chance, pieces = random.Random(14), ["[", "]", ": ", "\n", "System", '"', "<at>", "好", "a", "message_id"]
    for _ in range(500):
        text = "x" + "".join(chance.choices(pieces, k=chance.randrange(12))).rstrip()
        assert own_words(text) == own_words(HEAD + text) == own_words(HEAD + text + NOTES) == text
