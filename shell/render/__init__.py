"""Results on a terminal and in files."""

from typing import TYPE_CHECKING

from ...kb.deferred import deferred_imports

if TYPE_CHECKING:
    from .files import Destination as Destination
else:
    __getattr__ = deferred_imports(__name__)
