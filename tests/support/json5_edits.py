"""One edit of a JSON5 text in one call."""

from botcmds.base.json5_text.editor import Editor


def first_missing(text, path):
    return Editor(text).first_missing(path)


def set_value(text, path, value):
    return Editor(text).set_value(path, value).result()


def remove_value(text, path, *, created=None):
    return Editor(text).remove_value(path, created=created).result()


def append_item(text, path, value):
    return Editor(text).append_item(path, value).result()


def remove_item(text, path, value, *, created=None):
    return Editor(text).remove_item(path, value, created=created).result()
