"""/remember and /forget: facts that reach the assistant through MEMORY.md or through the bridge."""
