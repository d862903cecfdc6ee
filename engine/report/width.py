"""Text as a terminal shows it: how many columns it takes, and with nothing in it that a terminal would obey."""

import unicodedata

_NARROW = frozenset(map(chr, range(128))) | frozenset("─│┌┐└┘├┤┬┴┼┊≡✓✗▸¬·…⠋⠙⠹⠸⠼⠴⠦⠧⠇⠏")  # with kbshell's own marks


def visible(text: str) -> str:
    """The text with its control characters spelled out."""
    return text if text.isprintable() else "".join(map(_spelled, text))


def _spelled(character: str) -> str:
    # Spaces of any kind, and the joiners that some scripts and emoji need, are harmless.
    if character.isprintable() or character in "\u200c\u200d" or unicodedata.category(character) == "Zs":
        return character
    return character.encode("unicode_escape").decode()


def width(text: str) -> int:
    """How many columns a `visible` text takes."""
    if is_narrow(text):
        return len(text)
    from wcwidth import wcswidth  # its tables take longer to import than most commands take to run

    return max(wcswidth(text), 0)


def is_narrow(text: str) -> bool:
    """Whether it is plain that each character takes one column."""
    return text.isascii() or _NARROW.issuperset(text)


def wrap(text: str, columns: int) -> list[str]:
    """Lines of at most `columns`, broken after a comma or else at a space, where there is one late enough."""
    lines, start = [], 0
    while (end := _fitting(text, start, columns)) < len(text):
        comma, space = text.rfind(", ", (start + end) // 2, end + 1), text.rfind(" ", start + 1, end + 1)
        end = comma + 1 if comma > 0 else space if space > 0 else end
        lines.append(text[start:end].rstrip())
        start = end
        while text.startswith(" ", start):
            start += 1
    return [*lines, text[start:]] if start < len(text) or not lines else lines


def _fitting(text: str, start: int, columns: int) -> int:
    """Where a line that begins at `start` must end. It holds at least one character."""
    if text.isascii():
        return start + columns
    for end in range(start, len(text)):
        columns -= width(text[end])
        if columns < 0:
            return max(end, start + 1)
    return len(text)
