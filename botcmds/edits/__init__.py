"""The owner's edits to the config: their preview, and their undo."""
