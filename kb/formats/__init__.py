"""Files, in and out.

`catalog` is the table of formats and their options, and `sources` finds a file by it. `delimited`, `jsonl`, `sqlite`
and `frames` each read a kind of table into a `Sheet`, with the help of `bulk` when it is long. `export` writes
answers, and `saved` a whole store.
"""

from typing import TYPE_CHECKING

from ..deferred import deferred_imports

if TYPE_CHECKING:
    from .frames import is_frame as is_frame
    from .frames import read_rows as read_rows
else:
    __getattr__ = deferred_imports(__name__)
