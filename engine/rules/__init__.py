"""One rule analysis, and the backward and forward chainers that execute it."""
