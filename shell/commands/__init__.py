"""The command table. Importing a module here registers its commands."""

from . import concepts, data, decisions, explain, general, planning, rules
from .table import COMMANDS

__all__ = ["COMMANDS", "concepts", "data", "decisions", "explain", "general", "planning", "rules"]
