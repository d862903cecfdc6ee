"""PDDL domains, problems and plan files."""

from typing import TYPE_CHECKING

from ..deferred import deferred_imports

if TYPE_CHECKING:
    from .reader import read_pddl as read_pddl
    from .spelling import check_spelling as check_spelling
    from .spelling import respelt as respelt
else:
    __getattr__ = deferred_imports(__name__)
