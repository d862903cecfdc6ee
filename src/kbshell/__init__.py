"""A knowledge base that explains itself.

>>> import kbshell
>>> kb = kbshell.load("cup")
>>> kb.holds("weight(mug1, W, oz), W < Max", Max=16)
True
"""

from .engine.api.facade import KBWarning
from .engine.api.knowledge_base import Case, File, KnowledgeBase
from .engine.core.answers import Answers
from .engine.core.changes import Changed, Watch
from .engine.core.derivation import Derived
from .engine.files.saving import Saved
from .engine.report.result import Result
from .kb.errors import EvaluationError, KBError, LimitError, NeverError, ReadError, Source
from .kb.terms import Struct, Term, Var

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


def load(*files: File, **options: object) -> KnowledgeBase:
    """A new base that holds these files. Each is a path, or the name of one that ships with kbshell.

    The options are those of `KnowledgeBase.load`.
    """
    return KnowledgeBase(*files, **options)
