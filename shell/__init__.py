"""The command line and the interactive prompt, over one table of commands."""

from typing import TYPE_CHECKING

from ..kb.deferred import deferred_imports

if TYPE_CHECKING:
    from .command_line import run
else:
    __getattr__ = deferred_imports(__name__)

__all__ = ["run"]
