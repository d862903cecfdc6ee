"""Files, in and out.

`catalog` is the table of formats and their options, and `sources` finds a file by it. Each reader gives a `Sheet` of
cells as the file has them: `delimited` and `workbook` with the help of `layout`, `json_files` and `yaml_files` with
that of `documents`, and `sqlite`, `parquet`, `bif` and `frames`. `bulk` splits long texts. `conversion` makes the cells
of any sheet into terms. `export` writes answers, and `saved` a whole store.
"""

from typing import TYPE_CHECKING

from ..deferred import deferred_imports

if TYPE_CHECKING:
    from .conversion import typed as typed
    from .frames import is_frame as is_frame
    from .frames import read_rows as read_rows
    from .grid import read_grid as read_grid
    from .numerals import is_numeral as is_numeral
else:
    __getattr__ = deferred_imports(__name__)
