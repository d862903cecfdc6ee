"""The command table. To add a command, write its function under `@GROUP.command(...)` in the module of its group."""

from . import knowledge, reasoning, session  # importing them fills the table, in the order that `help` lists
from .table import COMMANDS

__all__ = ["COMMANDS", "knowledge", "reasoning", "session"]
