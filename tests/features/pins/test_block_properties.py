from hypothesis import given, settings
from hypothesis import strategies as st

from botcmds.features.pins.block import read_block
from botcmds.features.pins.memory_file import smallest_edit
from botcmds.features.pins.pin import Pin, checked_fact

PIECES = ["\n", "\r\n", "\r", "\n\n", " ", "  ", "\t", "# ", "---", "+++", "```", "~~~", "===", "> ", "k: v"]
PIECES += [
    "<!--",
    "-->",
    "记忆",
    "😀",
    "a",
    "\ufeff",
    "\u2028",
    "- [p1, 2027-01-01] x",
    "Pinned with /remember:",
]
MARKERS = ["<!-- botcmds:pins:start newest=9 -->", "<!-- botcmds:pins:end -->"]


def texts(pieces):
    letters = st.characters(exclude_categories=("Cc", "Cs"))
    return st.lists(st.sampled_from(pieces) | letters, max_size=20).map("".join)


# One marker alone is no block, so it is among the user's bytes.
originals = st.none() | st.one_of(*(texts([*PIECES, f"\n{m}\n"]) for m in MARKERS)).map(str.encode)
facts = texts(PIECES + MARKERS).map(checked_fact).filter(bool)


@settings(max_examples=300)
@given(originals, st.lists(facts | st.integers(0, 9), min_size=1, max_size=8))
def test_any_pins_and_forgets_leave_the_rest_of_any_file_unchanged(original, steps):
    data, expected = original, []
    for number, step in enumerate([*steps, *[0] * len(steps)], 1):
        block = read_block(data)
        if isinstance(step, str):
            block.items.append(block.item_for(Pin(number, step, "2027-01-05")))
            expected.append((number, step))
        elif expected:
            del block.items[step % len(expected)], expected[step % len(expected)]
        data = block.content()
        found = read_block(data)
        assert [(item.id, item.text) for item in found.items] == expected
        assert found.before + found.after == (original or b"")
    assert data == original


@given(texts(PIECES), texts(PIECES), texts(PIECES), texts(PIECES))
def test_the_smallest_edit_names_one_place_and_gives_the_new_text(head, old_middle, new_middle, tail):
    old, new = f"{head}{old_middle}{tail}x", f"{head}{new_middle}{tail}x"
    old_text, new_text = smallest_edit(old, new)
    assert old.find(old_text) == old.rfind(old_text) >= 0
    assert old.replace(old_text, new_text) == new
