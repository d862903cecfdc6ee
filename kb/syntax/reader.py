"""Programs, commands and single terms from text."""

from collections.abc import Collection

from ..change import Change, clause_of
from ..clauses import Statement, items_of
from ..terms import Term, Var, indicated_key, key_of
from .bulk import FactReader
from .operators import CLAUSE, INFIX, InfixTable
from .parser import Parser, Vocabulary

STATEMENTS: dict[str, Collection[str]] = {}  # each statement's word and section keys; the engine's table fills it

_DIRECTIVES = ("dynamic", "discontiguous", "table", "use_module")


def read_program(text: str, file: str, last_stop_required: bool = True, infix: InfixTable = INFIX) -> Change:
    """All the clauses and statements of a `.kb` text. `:- dynamic p/1` becomes the statement `relation p/1`."""
    parser, facts, change = Parser(text, file, infix=infix), FactReader(text, file), Change()
    while parser.kind != "end":
        if (end := facts.read(parser.start, parser.line_at(parser.start))) > parser.start:
            parser.seek(end)
            continue
        parser.variables = {}
        _read_item(parser, change)
        parser.finish(last_stop_required)
        parser.advance()
    change.tables = facts.tables()
    return change


def _read_item(parser: Parser, change: Change) -> None:
    source = parser.source(parser.start)
    if parser.at(":-"):
        parser.advance()
        change.declare += [Statement("relation", indicator, source=source) for indicator in _read_directive(parser)]
    elif parser.at("?-"):
        raise parser.error("a file holds no queries; ask this at the prompt or with `-e`")
    elif parser.at_statement(STATEMENTS, bare=False):
        word = parser.value
        parser.advance()
        change.declare.append(parser.statement(word, STATEMENTS[word], source))
    else:
        change.add.append(clause_of(parser.term(CLAUSE), source))


def _read_directive(parser: Parser) -> list[Term]:
    """The predicates that a directive declares. Tabling is automatic and the library is always there."""
    word, start = parser.value, parser.start
    if word not in _DIRECTIVES:
        advice = f"the accepted ones are {', '.join(_DIRECTIVES)}, and a constraint is written `never GOAL.`"
        raise parser.error(f"the directive `{word}` is not supported; {advice}")
    parser.advance()
    items = items_of(parser.term(CLAUSE))
    if parser.at("as"):  # a tabling strategy, which the engine chooses for itself
        parser.advance()
        parser.term(CLAUSE)
    if word == "use_module":
        if not items or key_of(items[0]) != ("library", 1):
            raise parser.error('only `use_module(library(...))` is accepted; write `load "file".` instead', start)
        return []
    if not all(map(indicated_key, items)):
        advice = "; for a least or greatest value use `aggregate_all`" if word == "table" else ""
        raise parser.error(f"`{word}` takes predicates written as name/arity{advice}", start)
    return items if word == "dynamic" else []


def read_command(text: str, vocabulary: Vocabulary, file: str = "<command>") -> Statement:
    """One command or statement. A plain goal has the word `query`, whose keys the vocabulary gives too."""
    parser = Parser(text, file)
    if parser.at("?-"):
        parser.advance()
    word, source = "query", parser.source(parser.start)
    if parser.at_statement(vocabulary, bare=True):
        word = parser.value
        parser.advance()
    statement = parser.statement(word, vocabulary[word], source)
    _finish_text(parser)
    return statement


def read_term(text: str, variables: dict[str, Var] | None = None, file: str = "<text>") -> Term:
    """One term. Texts read with the same `variables` share the variables that they name alike."""
    parser = Parser(text, file, variables)
    term = parser.term(CLAUSE)
    _finish_text(parser)
    return term


def _finish_text(parser: Parser) -> None:
    parser.finish(stop_required=False)
    parser.advance()
    if parser.kind != "end":
        raise parser.unexpected("nothing after the full stop")
