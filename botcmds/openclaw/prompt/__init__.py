"""How OpenClaw puts a prompt together: the model, the history that it is sent, and compaction."""
