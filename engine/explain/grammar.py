"""The goals of grammar rules as they were written, without the two lists that each one is given."""

from collections.abc import Collection, Sequence

from ...kb.goals import Goal, goal_of, rewrite_atoms
from ...kb.goals.grammar import terminals_in
from ...kb.syntax.writer import Writer, write
from ...kb.terms import CONS, NIL, Key, Struct, Term, Var, args_of, key_of, split_list, struct
from ..core.snapshot import Snapshot
from .abridging import Abridger
from .proof import Condition

_MAX_WORDS = 12  # that one line shows, so that the proof of a long text does not repeat it at every step


class Grammar:
    """Writes the goals of an explanation. A predicate is a nonterminal if it has a grammar rule."""

    def __init__(self, nonterminals: Collection[Key]) -> None:
        self._nonterminals = nonterminals
        self.abridged = Abridger()

    def as_phrase(self, goal: Term) -> Term:
        """A goal that can be asked, with each nonterminal and list of terminals in it as a call of `phrase/3`."""
        goal = self.abridged(goal)
        if not self._nonterminals:
            return goal
        return rewrite_atoms(goal, lambda atom: Struct("phrase", own) if (own := self._parts(atom.term)) else atom.term)

    def line(self, goal: Term, holds: bool) -> str:
        """A goal in a tree. A nonterminal is shown with the words that it took, or with those that it failed on."""
        goal = self.abridged(goal)
        if not self._nonterminals:
            return write(goal)
        writer, atoms = Writer(goal), goal_of(goal).atoms()
        spans = [span for atom in atoms if (span := self._parts(atom.term))]
        if not spans:
            return write(goal)
        text, (_, before, after) = writer.text(self._written(goal_of(goal))), spans[0]
        is_single = atoms[0].term is goal
        if holds and is_single and terminals_in(goal):
            return text
        if holds and is_single and (taken := _words(writer, before, after)):
            return f"{text} --> {taken}"
        ending = (
            f", to leave {_words(writer, after)}"
            if is_single and type(after) is not Var and (after is not NIL or terminals_in(goal))
            else ""
        )
        return f"{text} at {_words(writer, before)}{ending}"

    def _parts(self, atom: Term) -> tuple[Term, Term, Term] | None:
        """The nonterminal or terminals that an atom stands for, the words before it, and those after it."""
        if key_of(atom) not in self._nonterminals:
            return terminals_in(atom)
        *args, before, after = args_of(atom)
        return struct(key_of(atom)[0], *args), before, after

    def _written(self, goal: Goal) -> Term:
        return rewrite_atoms(goal.written, lambda atom: (self._parts(atom.term) or (atom.term,))[0])


def reads_words(base: Snapshot, conditions: Sequence[Condition]) -> bool:
    """Whether some conditions match terminals or call a nonterminal."""
    atoms = [atom for each in conditions for atom in each.form.atoms()]
    return any(
        terminals_in(atom.term) or any(rule.grammar_rule for rule in base.store.rules(atom.key)[:1]) for atom in atoms
    )


def words_left(goal: Term) -> int:
    """How many words a goal that matches terminals has before it, and 0 for any other goal."""
    return len(split_list(span[1])[0]) if (span := terminals_in(goal)) else 0


def _words(writer: Writer, words: Term, end: Term | None = None) -> str | None:
    """The first few words of a list, up to the tail `end`. None if that is no tail of it, as after a pushback."""
    shown: list[str] = []
    while words != end and type(words) is Struct and words.name == CONS and len(shown) < _MAX_WORDS:
        shown.append(writer.text(words.args[0]))
        words = words.args[1]
    if words == end or (words is NIL and end is None):
        return f"[{', '.join(shown)}]"
    if len(shown) == _MAX_WORDS:
        return f"[{', '.join(shown)}, ...]"
    if end is not None:
        return None
    return f"[{', '.join(shown)} | {writer.text(words)}]" if shown else writer.text(words)
