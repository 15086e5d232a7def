"""botcmds' own database."""
