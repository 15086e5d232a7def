"""Searching what was said in a chat, whether or not the assistant still sees it. Nothing is kept on disk.

`past.open_past` is the way in, and `rights.Reader` says whose eyes it is for.
"""
