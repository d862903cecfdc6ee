"""What a result has to say, apart from where it is shown."""

from typing import TYPE_CHECKING

from ...kb.deferred import deferred_imports

if TYPE_CHECKING:
    from .dot import dot_lines as dot_lines
    from .html import fragment as fragment
    from .html import page as page
    from .pictures import Picture as Picture
else:
    __getattr__ = deferred_imports(__name__)
