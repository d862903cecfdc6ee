"""Grammar rules as clauses. Each nonterminal gets two more arguments: the words before it, and those left after it."""

from ..errors import ReadError, Source, located
from ..stack import recursive
from ..terms import (
    CONS,
    NIL,
    InternalName,
    Key,
    Struct,
    Term,
    Var,
    args_of,
    is_number,
    key_of,
    make_list,
    split_list,
    struct,
)
from .joining import TRUE, conjoin, negate, operands

PHRASES = (("phrase", 2), ("phrase", 3))
STRING = InternalName("string")  # wraps a text in double quotes that stands in a grammar rule for its character codes

# Terminals are matched by `terminals(N, Before) = terminals(N, [Word, ... | After])`. That is a plain unification to
# every analysis, and each instance of it still shows which N words were written.
_TERMINALS = InternalName("terminals")


def translated(rule: Struct, source: Source | None) -> tuple[Term, Term]:
    """The head and body of the clause that a grammar rule stands for."""
    head, *pushback = operands(rule.args[0], ",")
    if type(head) is Var or is_number(head) or _is_terminals(head) or len(pushback) > 1:
        raise ReadError("a grammar rule starts with one nonterminal, and perhaps a list to push back", source)
    before, after = Var("Words"), Var("Rest")
    with located(source):
        body = _goal(rule.args[1], before, middle := Var("Rest") if pushback else after)
        for words in pushback:
            words = Struct(STRING, (words,)) if isinstance(words, str) else words
            if not _is_terminals(words):
                raise ReadError("what a grammar rule pushes back must be a list")
            body = conjoin([*operands(body, ","), _goal(words, after, middle)])
    return struct(key_of(head)[0], *args_of(head), before, after), body


def calls_a_goal(key: Key) -> bool:
    """Whether it is `call/N` or `phrase/2,3`."""
    return (key[0] == "call" and key[1] > 0) or key in PHRASES


def called_goal(atom: Term) -> Term | None:
    """The goal that `call/N` or `phrase/2,3` stands for. None for any other goal, or if it is given no goal."""
    key, args = key_of(atom), args_of(atom)
    if not args or not isinstance(args[0], str | Struct):
        return None
    if key in PHRASES:
        return _goal(args[0], args[1], args[2] if len(args) > 2 else NIL)
    return struct(key_of(args[0])[0], *args_of(args[0]), *args[1:]) if key[0] == "call" else None


def terminals_in(goal: Term) -> tuple[Term, Term, Term] | None:
    """If a goal matches terminals: the list of them, the words before it, and those left after it."""
    match goal:
        case Struct("=", (Struct(name, (int(count), before)), Struct(_, (_, after)))) if name == _TERMINALS:
            words = []
            for _ in range(count):
                word, after = args_of(after)
                words.append(word)
            return make_list(words), before, after
    return None


def _is_terminals(term: Term) -> bool:
    return term is NIL or key_of(term) in ((CONS, 2), (STRING, 1))


@recursive
def _goal(body: Term, before: Term, after: Term) -> Term:
    """The goal that holds if a grammar body takes the words from `before` up to `after`."""
    parts, goals = operands(body, ","), []
    last = max((i for i, part in enumerate(parts) if _reads(part)), default=None)
    for i, part in enumerate(parts):
        rest = before if not _reads(part) else after if i == last else Var("Rest")
        goals += operands(_part(part, before, rest), ",")
        before = rest
    return conjoin(goals if last is not None else [*goals, _part(NIL, before, after)])


def _reads(part: Term) -> bool:
    """Whether a part of a body may take words."""
    return key_of(part) not in (("{}", 1), ("{}", 0), ("not", 1), ("!", 0))


def _part(part: Term, before: Term, after: Term) -> Term:
    match part:
        case Var():
            return Struct("phrase", (part, before, after))
        case int() | float() | "!":
            return part  # to be refused, as in any other rule
        case "{}":
            return TRUE
        case Struct("{}", (goal,)):
            return goal
        case Struct("not", (inner,)):
            return negate(_goal(inner, before, Var()))
        case Struct(";", (left, right)):
            return Struct(";", (_goal(left, before, after), _goal(right, before, after)))
        case Struct("->" | "*->" as arrow, (condition, then)):
            return Struct(arrow, (_goal(condition, before, middle := Var("Rest")), _goal(then, middle, after)))
        case Struct(name, (str(text),)) if name == STRING:
            part = make_list(list(map(ord, text)))
    if not _is_terminals(part):
        return struct(key_of(part)[0], *args_of(part), before, after)
    words, tail = split_list(part)
    if tail is not NIL:
        return Struct("append", (part, after, before))
    return Struct("=", tuple(Struct(_TERMINALS, (len(words), each)) for each in (before, make_list(words, after))))
