import json

import pytest

from botcmds.base.json5_text import editor as json5_edit
from botcmds.base.json5_text.editor import EditError, Editor
from tests.support.json5_edits import append_item, first_missing, remove_item, remove_value, set_value

HAND_WRITTEN = """\
// 我的配置
{
    session: {
        reset: { mode: 'idle', idleMinutes: 0x3C }, // 一小时
    },
    plugins: {
        allow: ['voice'],
        entries: {},
    },
}
"""
INSTALLED = """\
// 我的配置
{
    session: {
        reset: { mode: 'idle', idleMinutes: 0x3C }, // 一小时
    },
    plugins: {
        allow: ['voice', 'botcmds'],
        entries: {
            botcmds: {
                enabled: true,
            },
        },
        load: {
            paths: [
                'C:\\\\Users\\\\小明\\\\it\\'s',
            ],
        },
    },
}
"""
ALLOW, ENTRY, PATHS = ("plugins", "allow"), ("plugins", "entries", "botcmds"), ("plugins", "load", "paths")
FOLDER = "C:\\Users\\小明\\it's"


def install(text):
    editor = Editor(text).append_item(ALLOW, "botcmds").set_value(ENTRY, {"enabled": True})
    return editor.append_item(PATHS, FOLDER).result()


@pytest.mark.parametrize(
    "saved",
    [
        lambda text: text,
        lambda text: "\ufeff" + text.replace("\n", "\r\n"),
        lambda text: text.replace("    ", "\t").rstrip(),
    ],
    ids=["plain", "notepad", "tabs"],
)
def test_install_imitates_the_file_and_uninstall_restores_it(saved):
    original = saved(HAND_WRITTEN)
    assert install(original) == saved(INSTALLED)
    editor = Editor(saved(INSTALLED)).remove_item(ALLOW, "botcmds", created=first_missing(original, ALLOW))
    editor.remove_value(ENTRY, created=first_missing(original, ENTRY))
    assert editor.remove_item(PATHS, FOLDER, created=first_missing(original, PATHS)).result() == original


@pytest.mark.parametrize("layout", [{"indent": 2}, {"indent": "\t"}, {}, {"separators": (",", ":")}])
def test_a_generated_file_looks_as_if_it_was_generated_again(layout):
    config = {"gateway": {"port": 1}, "plugins": {"entries": {}, "allow": []}}
    edited = install(json.dumps(config, **layout))
    config["plugins"] = {
        "entries": {"botcmds": {"enabled": True}},
        "allow": ["botcmds"],
        "load": {"paths": [FOLDER]},
    }
    assert edited == json.dumps(config, ensure_ascii=False, **layout)


@pytest.mark.parametrize(
    ("text", "edited"),
    [
        ("{}", '{"n": 1}'),
        ("{}\n", '{\n  "n": 1\n}\n'),
        ("{ }", '{ "n": 1 }'),
        ("{\n}", '{\n  "n": 1\n\n}'),
        ("{ // c\n}", '{ // c\n  "n": 1\n}'),
        ("{a:0,}", "{a:0,n:1,}"),
        ("{'a': 0 /* c */ }", "{'a': 0, /* c */ 'n': 1 }"),
        ("{\n  a: 0 // c\n  // d\n}", "{\n  a: 0, // c\n  n: 1\n  // d\n}"),
        ("{\n  a: '//', '-1': 0,\n}", "{\n  a: '//', '-1': 0,\n  n: 1,\n}"),
    ],
)
def test_adding_a_member_and_removing_it(text, edited):
    assert set_value(text, ("n",), 1) == edited
    assert remove_value(edited, ("n",)) == text


@pytest.mark.parametrize(
    ("text", "value", "edited"),
    [
        ("{a: 0x10}", 16, "{a: 0x10}"),
        ("{a: 1}", True, "{a: true}"),
        ("{b: \"x\", a: 'x'}", "y", "{b: \"x\", a: 'y'}"),
        ("{a: 1, '\\u0061': 2}", 3, "{a: 1, '\\u0061': 3}"),
        ("{a: {x: +4., /* c */ y: 1, z: 2}}", {"y": 5, "x": 4}, "{a: {x: +4., /* c */ y: 5}}"),
        ("{a: [1, /* c */ 2, 3, 4]}", [1, 5], "{a: [1, /* c */ 5]}"),
        ("{a: {x: 1 /* c */}, b: NaN}", 0, "{a: /* c */ 0, b: NaN}"),
        ("{a: 0}", "\u2028\udc80", '{a: "\\u2028\\udc80"}'),
    ],
)
def test_only_what_differs_is_replaced(text, value, edited):
    assert set_value(text, ("a",), value) == edited


@pytest.mark.parametrize(
    ("text", "edited"),
    [
        ("{ a: 1, b: 2 }", "{ b: 2 }"),
        ("{ b: 2, a: 1, c: 3 }", "{ b: 2, c: 3 }"),
        ("{a: 1, b: 2, 'a': 3}", "{b: 2}"),
        ("{\n  // above\n  a: 1, // beside\n  b: 2\n}", "{\n  // above\n  // beside\n  b: 2\n}"),
        ("{\n  a: {\n    x: '/*', // inside\n  },\n  b: 2\n}", "{\n  // inside\n  b: 2\n}"),
        ("{ b: 2, // c\n  a: 1 }", "{ b: 2 // c\n  }"),
        ("{b: 2}", "{b: 2}"),
    ],
)
def test_removing_keeps_comments_and_takes_every_duplicate(text, edited):
    assert remove_value(text, ("a",)) == edited


def test_empty_parents_stay_unless_they_were_created():
    text = "{a: {b: {c: 1}}}"
    assert remove_value(text, ("a", "b", "c")) == "{a: {b: {}}}"
    assert remove_value(text, ("a", "b", "c"), created=("a", "b")) == "{a: {}}"
    assert remove_value(text, ("a", "b", "c"), created=("a",)) == "{}"


def test_a_created_parent_stays_once_the_user_has_put_something_in_it():
    assert remove_item("{a: {b: ['x'], mine: 1}}", ("a", "b"), "x", created=("a",)) == "{a: {mine: 1}}"


def test_the_users_own_equal_item_survives():
    text = "{a: ['x', 1]}"
    assert append_item(text, ("a",), "x") == "{a: ['x', 1, 'x']}"
    assert remove_item("{a: ['x', 1, 'x']}", ("a",), "x") == text
    assert remove_item(text, ("a",), True) == text


@pytest.mark.parametrize(
    ("edit", "text", "path", "value", "message"),
    [
        (set_value, "", ("a",), 1, "Line 1 is not valid"),
        (set_value, "{\n  a: 1\n  b: 2\n}", ("a",), 1, "Line 3 is not valid"),
        (set_value, "{token: secret}", ("a",), 1, "^Line 1 is not valid JSON5$"),
        (set_value, "{} /* open", ("a",), 1, "Line 1 is not valid"),
        (set_value, "{a-b: 1}", ("a",), 1, "not be valid"),
        (set_value, "[]", ("a",), 1, "top level"),
        (set_value, "{a: null}", ("a", "b"), 1, "a is not an object"),
        (set_value, "{}", (), 1, "path is empty"),
        (set_value, "{}", ("a",), float("nan"), "cannot be written"),
        (append_item, "{a: {b: 'x'}}", ("a", "b"), 1, "a.b is not an array"),
        pytest.param(set_value, "{a:" * 5000, ("a",), 1, "too deeply", id="deep"),
    ],
)
def test_refusals_name_the_cause(edit, text, path, value, message):
    with pytest.raises(EditError, match=message):
        edit(text, path, value)


def test_a_splice_that_goes_wrong_is_caught(monkeypatch):
    monkeypatch.setattr(json5_edit, "replace_value", lambda *_: "{a: 2, b: 1}")
    with pytest.raises(EditError, match="intended"):
        set_value("{a: 1, b: true}", ("a",), 2)
