"""Resets: recording them, explaining them, announcing them, and undoing their loss."""
