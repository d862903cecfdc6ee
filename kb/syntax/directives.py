"""Prolog's directives, each as the statements that it stands for."""

from ..clauses import Statement, items_of
from ..errors import ReadError, Source
from ..goals import operands
from ..terms import CONS, Struct, Term, Var, args_of, indicated_key, indicator, key_of, list_items, make_list
from .lexer import is_variable_name, tokens
from .operators import CLAUSE, DIRECTIVE, FIXITIES
from .writer import write

LISTING = ("dynamic", "discontiguous", "multifile", "table")  # these take predicates, and need no brackets
MODULE = "module"  # the word of a statement that lists a module's exports, for the loader alone

_FIXED = (",", "|", ":-", "-->", "[]", "{}", ".")  # clauses could not be read if these changed
_KEY_MODES = ("index", "+")  # in the head after `table`, these mean the same as `_`
_LOADING = {("consult", 1), ("ensure_loaded", 1), ("include", 1), ("use_module", 1), ("use_module", 2)}


def statements_of(directive: Term, source: Source) -> list[Statement]:
    """Tabling is automatic and the library is always there, so some directives stand for nothing."""
    name, args = key_of(directive)[0], args_of(directive)
    match directive:
        case Struct("op", (priority, kind, names)):
            return [_operator(priority, kind, each, source) for each in list_items(names) or [names]]
        case Struct("module", (_, exports)) if (items := list_items(exports)) is not None:
            declared = [each for item in items if key_of(item) == ("op", 3) for each in statements_of(item, source)]
            return [*declared, Statement(MODULE, make_list(list(map(_predicate, items))), source=source)]
        case Struct("use_module", (_, imports)) if ("as", 2) in map(key_of, items_of(imports)):
            raise ReadError("a predicate cannot be imported under another name; write a rule that calls it", source)
        case Struct(_, (listed,)) if name in LISTING:
            return _declarations(name, list(map(_predicate, items_of(listed))), source)
    if name == CONS or key_of(directive) in _LOADING:
        files = [each for each in items_of(directive if name == CONS else args[0]) if key_of(each) != ("library", 1)]
        return [Statement("load", _file_name(each), source=source) for each in files]
    if len(several := operands(directive, ",")) > 1:
        return [statement for each in several for statement in statements_of(each, source)]
    accepted = ", ".join([*LISTING, "op", MODULE, *sorted(dict(_LOADING))])
    advice = f"the accepted ones are {accepted}, and a constraint is written `never GOAL.`"
    raise ReadError(f"the directive `{name}` is not supported; {advice}", source)


def _declarations(word: str, items: list[Term], source: Source) -> list[Statement]:
    if word == "table":
        return [_moded(item, source) for item in items if not indicated_key(item)]
    if not all(map(indicated_key, items)):
        raise ReadError(f"`{word}` takes predicates written as name/arity", source)
    return [Statement("relation", item, source=source) for item in items if word == "dynamic"]


def _moded(head: Term, source: Source) -> Statement:
    """`dist(_, min)` as `relation dist/2 keep: min(2)`."""
    modes = [(i, mode) for i, mode in enumerate(args_of(head), 1) if type(mode) is not Var and mode not in _KEY_MODES]
    match modes:
        case [(number, "min" | "max" as mode)]:
            return Statement("relation", indicator(key_of(head)), {"keep": Struct(str(mode), (number,))}, source)
    problem = "`table` takes name/arity, or a head with one `min` or `max` and `_` for the rest"
    raise ReadError(f"{problem}; for a route to go with the value, use `aggregate_all(min(Value, Route), ...)`", source)


def _predicate(item: Term) -> Term:
    """`name/3` for the nonterminal `name//1`, and any other term as it is."""
    match item:
        case Struct("//", (str(name), int(arity))):
            return indicator((name, arity + 2))
    return item


def _file_name(file: Term) -> Term:
    """The text of a path that is written as `folder/file`."""
    parts = operands(file, "/")
    return "/".join(map(str, parts)) if all(isinstance(part, str) for part in parts) else file


def _operator(priority: Term, kind: Term, name: Term, source: Source) -> Statement:
    if type(priority) is not int or not 0 <= priority <= CLAUSE:
        raise ReadError(f"the priority of an operator is a whole number from 0 to {CLAUSE}", source)
    if kind not in FIXITIES:
        raise ReadError(f"`{write(kind)}` is no type of operator; write one of {', '.join(FIXITIES)}", source)
    if not isinstance(name, str) or name in _FIXED or not _is_one_token(name):
        raise ReadError(f"`{write(name)}` cannot be declared an operator; use one word, or a run of symbols", source)
    return Statement(DIRECTIVE, Struct("op", (priority, kind, name)), source=source)


def _is_one_token(name: str) -> bool:
    match list(tokens(name)):
        case [("word", text, _)]:
            return text == name and not is_variable_name(name)
        case [("symbol" | "stray", text, _)]:
            return text == name and name.isprintable()
    return False
