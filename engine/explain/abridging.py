"""Leaving out of an explanation what does not matter to it: the columns that no rule names, and whole documents."""

from ...kb.goals import atoms_of
from ...kb.names import abridged
from ...kb.stack import recursive
from ...kb.terms import CONS, Struct, Term, Var
from ..core.snapshot import Snapshot
from ..rules import FIELD, is_object


def is_document(term: Term) -> bool:
    """Whether it is an object, or an array that starts with one."""
    return is_object(term) or (type(term) is Struct and term.name == CONS and is_object(term.args[0]))


def walks_documents(base: Snapshot) -> bool:
    """Whether a rule calls the library's `field`."""
    keys = (atom.key for rule in base.store.all_rules() for atom in atoms_of(rule.body))
    return base.kind_of(FIELD) == "builtin" and FIELD in keys


class Abridger:
    """Abridges the goals of one explanation. Where `field` is in use, each document becomes a variable of its own."""

    def __init__(self, rules_walk: bool = False) -> None:
        self._rules_walk = rules_walk
        self._names: dict[Term, Var] = {}

    def __call__(self, goal: Term) -> Term:
        goal = abridged(goal)
        walked = [atom.args[0] for atom in atoms_of(goal) if atom.key == FIELD]
        for document in walked:
            if type(document) is Struct and document.name == CONS:
                self._name(document)
        return self._named(goal) if self._names or self._rules_walk else goal

    def _name(self, document: Term) -> Var:
        """The variable that stands for a document: `Document` for the first, then `Document2` and so on."""
        if document not in self._names:
            self._names[document] = Var(f"Document{len(self._names) + 1}" if self._names else "Document")
        return self._names[document]

    @recursive
    def _named(self, term: Term) -> Term:
        """The term with a variable in the place of each document inside it."""
        if type(term) is not Struct or not term.args:
            return term
        if term.ground and (term in self._names or is_document(term)):
            return self._name(term)
        return Struct(term.name, tuple([self._named(arg) for arg in term.args]))
