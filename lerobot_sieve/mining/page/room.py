"""The page is one file of under 25 MB, whatever the size of the run. This is how its room is shared out."""

# In bytes of the page. The two leave 4 MB. Text and drawings take under half of that, even if every letter is escaped.
PICTURE_BYTES = 8_000_000
LOOKUP_BYTES = 13_000_000

MAX_LISTED = 200  # Of the tasks, and of the unmatched stretches.
MAX_TEXT_LENGTH = 200  # Of a name, a task or an instruction.


def shortened(text: str) -> str:
    if len(text) <= MAX_TEXT_LENGTH:
        return text
    return text[: MAX_TEXT_LENGTH - 1] + "…"
