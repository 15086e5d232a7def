"""Editing JSON5 as text, so that comments and layout stay."""
