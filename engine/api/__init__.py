"""The Python API: `KnowledgeBase`, which has a base class for the methods of each feature, and `Case`."""

from typing import TYPE_CHECKING

from ...kb.deferred import deferred_imports

if TYPE_CHECKING:
    from .cases import Case as Case
else:
    __getattr__ = deferred_imports(__name__)
