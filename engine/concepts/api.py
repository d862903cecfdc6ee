"""The methods of `KnowledgeBase` for this feature."""

from ..facade import Facade


class Formulating(Facade):
    pass
