"""A base and its files: loading, reloading, saving, and recovery after a crash."""

from typing import TYPE_CHECKING

from ...kb.deferred import deferred_imports

if TYPE_CHECKING:
    from .migration import read_format_1 as read_format_1
    from .moved_columns import following_columns as following_columns
else:
    __getattr__ = deferred_imports(__name__)
