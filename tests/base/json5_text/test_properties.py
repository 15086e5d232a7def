"""The editor on generated JSON5, judged by the json5 and json libraries."""

import json
import re
from collections import Counter

import json5
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from botcmds.base.json5_text.editor import Editor
from tests.support.json5_edits import remove_value, set_value

quick = settings(
    max_examples=60, derandomize=True, deadline=None, database=None, suppress_health_check=list(HealthCheck)
)

COMMENTS = ["/*注 \"' // ,}*/", "/*注\n * b\n*/", "//注 ' /* ] 🙂\n", " //注 a: 1, \n"]
SPACES = ["", "", "", " ", " ", "\t", "\n", "\n  ", "\n\n", " \n\t", "\u3000", "\u2028", "\r", "\ufeff"]
KEYS = ["a", "'a'", '"\\u0061"', "\\u0062", '"b"', "$c", "会话", "'it\\'s'", '""', '"-100"', "null", "'//'"]
SCALARS = [
    *["null", "true", "false", "1", "0", "-0x1F", "+1.5", ".5", "4.", "1e3", "-Infinity"],
    *['"http://x/*y*/"', "'a\\\nb'", "'\"},'", '"\\\\"', "'中文'", '"\\ud83d\\ude00"', "''"],
]

filler = st.lists(st.sampled_from(SPACES + COMMENTS), max_size=2).map("".join)
new_keys = st.sampled_from(["a", "b", "new", "two words", "群", "'\"\\"])
values = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats(-1e30, 1e30) | st.text("a'\"\\/*\n\u2028\0中🙂"),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(new_keys, inner, max_size=3),
    max_leaves=4,
)


@st.composite
def containers(draw, brackets="{}", depth=2):
    entries = []
    for _ in range(draw(st.integers(0, 3))):
        key = draw(st.sampled_from(KEYS)) + draw(filler) + ":" + draw(filler) if brackets == "{}" else ""
        kind = draw(st.sampled_from(["", "{}", "[]"])) if depth else ""
        value = draw(containers(kind, depth - 1) if kind else st.sampled_from(SCALARS))
        entries.append(draw(filler) + key + value + draw(filler))
    comma = draw(st.sampled_from(["", ","])) if entries else ""
    return brackets[0] + ",".join(entries) + comma + draw(filler) + brackets[1]


@st.composite
def documents(draw):
    text = draw(filler) + draw(containers()) + draw(filler)
    return text.replace("\n", draw(st.sampled_from(["\n", "\r\n"])))


def paths_in(value, path=()):
    yield path, value
    if isinstance(value, dict):
        for key, item in value.items():
            yield from paths_in(item, (*path, key))


def draw_path(data, value):
    """A path through objects only, to something that may or may not exist."""
    objects = [(path, item) for path, item in paths_in(value) if isinstance(item, dict)]
    path, parent = data.draw(st.sampled_from(objects))
    key = data.draw(st.sampled_from(list(parent)) | new_keys if parent else new_keys)
    return (*path, key, *([] if key in parent else data.draw(st.lists(new_keys, max_size=2))))


def parent_in(value, path):
    for key in path[:-1]:
        value = value.setdefault(key, {})
    return value


def comments_in(text):
    return Counter(re.findall(r"/\*注(?s:.*?)\*/|//注[^\r\n\u2028]*(?<! )", text))


@quick
@given(documents(), values, st.data())
def test_set_changes_that_value_and_keeps_every_comment(text, value, data):
    expected = json5.loads(text)
    path = draw_path(data, expected)
    parent_in(expected, path)[path[-1]] = value
    edited = set_value(text, path, value)
    assert json5.loads(edited) == expected
    assert comments_in(edited) == comments_in(text)
    if "\r\n" in text and not re.search(r"(?<!\r)\n", text):
        assert not re.search(r"(?<!\r)\n", edited)


@quick
@given(documents(), st.data())
def test_remove_drops_that_value_and_keeps_every_comment(text, data):
    expected = json5.loads(text)
    path = data.draw(st.sampled_from([path for path, _ in paths_in(expected) if path] or [("absent",)]))
    parent_in(expected, path).pop(path[-1], None)
    edited = remove_value(text, path)
    assert json5.loads(edited) == expected
    assert comments_in(edited) == comments_in(text)


@quick
@given(documents(), st.lists(values, min_size=1, max_size=3), st.data())
def test_removing_what_was_added_gives_back_the_same_text(text, additions, data):
    edited, undo = text, []
    for value in additions:
        editor, current = Editor(edited), json5.loads(edited)
        path = draw_path(data, current)
        created = editor.first_missing(path)
        if created and data.draw(st.booleans()):
            editor.set_value(path, value)
            undo.append((Editor.remove_value, (path,), created))
        elif created or isinstance(parent_in(current, path)[path[-1]], list):
            editor.append_item(path, value)
            undo.append((Editor.remove_item, (path, value), created))
        edited = editor.result()
    editor = Editor(edited)
    for remove, arguments, created in reversed(undo):
        remove(editor, *arguments, created=created)
    assert editor.result() == text


@quick
@given(st.dictionaries(new_keys, values), st.sampled_from([None, 0, 2, "\t"]), values, st.data())
def test_plain_json_stays_plain_json(original, indent, value, data):
    path = draw_path(data, original)
    edited = set_value(json.dumps(original, indent=indent), path, value)
    parent_in(original, path)[path[-1]] = value
    assert json.loads(edited) == original
    del parent_in(original, path)[path[-1]]
    assert json.loads(remove_value(edited, path)) == original
