"""The stated limits."""

MAX_NESTING = 5_000  # of a term; a list's length and a conjunction's do not count
MAX_GOALS = 10_000  # in one rule
MAX_QUOTED = 40  # characters of a token or cell that an error repeats, so that the message fits a line
MAX_DIGITS = 100_000  # of an integer
MAX_LENGTH = 10_000_000  # of a list or text that one builtin makes
MAX_ROWS = 1_000_000_000  # of one relation: its indexes number rows in 31 bits, and numpy would wrap silently
MAX_CALL_DEPTH = 1_000_000  # of goals waiting on one another
DEFAULT_GROWTH = 2_000_000  # steps of a recursion that builds new terms or numbers
