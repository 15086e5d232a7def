"""The config is loaded with the scanner, so it may accept nothing that the json5 library refuses."""

import random

import json5
import pytest

from botcmds.base.json5_text.tree import EditError, value_of

TEXT = (
    r"""{a: 1, $b_2: [-0.5, 0x1F, +2, 1e3, .5, null], 'c': "d\n\u00e9", /* e */ 名: {f: 'g', "h": true},}"""
)
SLIPS = [*"{}[]:,'\"\\/*-+.0e_# \t\r\n\x0b\x1c\x85\xa0\u2028\u3000\ufeff“”：，é😀", "", "//", "NaN"]


@pytest.mark.parametrize("seed", range(4))
def test_the_scanner_and_the_library_agree_on_mistyped_text(seed):
    chance, accepted = random.Random(seed), 0
    for _ in range(500):
        at = chance.randrange(len(TEXT))
        text = TEXT[:at] + chance.choice(SLIPS) + TEXT[at + chance.randrange(2) :]
        try:
            value = value_of(text)
        except EditError:
            continue
        accepted += 1
        assert repr(value) == repr(json5.loads(text)), text
    assert accepted > 50
