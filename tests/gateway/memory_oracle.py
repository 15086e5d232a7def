"""MEMORY.md as it would be without botcmds. It shares no code with botcmds and is told of no pin."""


class MemoryOracle:
    def __init__(self):
        self.text = ""
        self._recorded = None  # The text as the assistant's tools last left it.
        self.is_left_out = False

    @property
    def is_edited(self):
        return self._recorded not in (None, self.text)

    def assistant_writes(self, text, *, for_owner):
        self.is_left_out |= self.is_edited or not for_owner
        self.text = self._recorded = text

    def hand_writes(self, text):
        self.text = text

    def owner_takes_the_way_out(self):
        self._recorded, self.is_left_out = None, False

    def gives(self, word):
        """Whether a private chat's prompt has this word of the file."""
        return word in self.text and not self.is_left_out
