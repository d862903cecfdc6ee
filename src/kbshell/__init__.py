"""A knowledge base that explains itself.

>>> import kbshell
>>> kb = kbshell.load("cup")
>>> kb.holds("weight(mug1, W, oz), W < Max", Max=16)
True
"""

from typing import TYPE_CHECKING

from .kb.deferred import deferred_imports

if TYPE_CHECKING:
    from .engine.api.cases import Case
    from .engine.api.facade import KBWarning
    from .engine.api.knowledge_base import KnowledgeBase, load
    from .engine.core.answers import Answers
    from .engine.core.changes import Changed, Watch
    from .engine.core.derivation import Derived
    from .engine.files.saving import Saved
    from .engine.report.result import Result
    from .kb.errors import EvaluationError, KBError, LimitError, NeverError, ReadError, Source
    from .kb.terms import Struct, Term, Var
else:
    __getattr__ = deferred_imports(__name__)

__all__ = [
    "Answers",
    "Case",
    "Changed",
    "Derived",
    "EvaluationError",
    "KBError",
    "KBWarning",
    "KnowledgeBase",
    "LimitError",
    "NeverError",
    "ReadError",
    "Result",
    "Saved",
    "Source",
    "Struct",
    "Term",
    "Var",
    "Watch",
    "load",
]


def __dir__() -> list[str]:
    return __all__
