"""The commands: one module each, declared in table.py."""
