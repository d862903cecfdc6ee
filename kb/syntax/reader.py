"""Programs, commands and single terms from text."""

from collections.abc import Callable, Collection
from typing import TypeAlias

from ..change import Change, clause_of
from ..clauses import Clause, Statement
from ..errors import ReadError, Refusals
from ..names import Placer
from ..terms import Struct, Term, Var, key_of
from .bulk import FactReader
from .directives import LISTING, statements_of
from .lifting import COLLECTORS
from .operators import CLAUSE, STANDARD, Operators
from .parser import Parser, Vocabulary

STATEMENTS: dict[str, Collection[str]] = {}  # each statement's word and section keys; the engine's table fills it

_MAX_REFUSALS = 50  # a text with more is most likely no program at all

# Hears the statements of each item as it is read. It gives the operators for the rest of the text, from those so far.
Follow: TypeAlias = Callable[[list[Statement], Operators], Operators]


def follow_operators(statements: list[Statement], operators: Operators) -> Operators:
    return operators.after(statements)


def read_program(
    text: str,
    file: str,
    last_stop_required: bool = True,
    operators: Operators = STANDARD,
    follow: Follow = follow_operators,
    refusals: Refusals | None = None,
    lifts: bool = True,
    places: bool = True,
) -> Change:
    """All the clauses and statements of a `.kb` text. `:- dynamic p/1` becomes the statement `relation p/1`.

    What cannot be read is put in `refusals` if that is given, and is otherwise raised at the end. Without `lifts`,
    lambdas, `setof` and `bagof` are read as ordinary terms. Without `places`, goals that name their columns are left
    for a `Placer`, which a load runs once it has its declarations and tables.
    """
    parser, facts, change = Parser(text, file, operators=operators), FactReader(text, file), Change()
    parser.lifts = lifts
    errors = Refusals() if refusals is None else refusals
    while parser.kind != "end" and len(errors) < _MAX_REFUSALS:
        with errors:
            if (end := facts.read(parser.start, parser.line_at(parser.start))) > parser.start:
                parser.seek(end)
                continue
            parser.variables = {}
            item = _read_item(parser)
            parser.finish(last_stop_required)
            if isinstance(item, Clause):
                change.add.append(item)
            else:
                parser.operators = follow(item, parser.operators)
                change.declare += item
        parser.skip_clause()
    if refusals is None:
        errors.check()
    change.tables = facts.tables()
    return Placer(operators.named).change(change) if places and parser.has_names else change


def _read_item(parser: Parser) -> Clause | list[Statement]:
    source = parser.source(parser.start)
    if parser.at(":-"):
        parser.advance()
        source = parser.source(parser.start)
        parser.in_directive = True
        statements = statements_of(_read_directive(parser), source)
        if words := STATEMENTS.keys() & STANDARD.after(statements).prefix:
            raise ReadError(f"`{min(words)}` starts a statement, so it cannot be a prefix operator; rename it", source)
        return statements
    if parser.at("?-"):
        raise parser.error("a file holds no queries; ask this at the prompt or with `-e`")
    if parser.at_statement(STATEMENTS, bare=False):
        word = parser.value
        parser.advance()
        return [parser.statement(word, STATEMENTS[word], source)]
    term = parser.term(CLAUSE)
    return clause_of(parser.lifted([term], source)[0] if key_of(term) not in COLLECTORS else term, source)


def _read_directive(parser: Parser) -> Term:
    if (word := parser.value) not in LISTING:
        return parser.term(CLAUSE)
    parser.advance()
    listed = parser.term(CLAUSE)
    if parser.at("as"):  # a tabling strategy, which the engine chooses for itself
        parser.advance()
        parser.term(CLAUSE)
    return Struct(word, (listed,))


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
    return Placer(parser.operators.named).statement(statement) if parser.has_names else statement


def read_term(text: str, variables: dict[str, Var] | None = None, file: str = "<text>") -> Term:
    """One term. Texts read with the same `variables` share the variables that they name alike."""
    parser = Parser(text, file, variables)
    term = _read_placed(parser)
    _finish_text(parser)
    return term


def read_terms(text: str, variables: dict[str, Var]) -> list[Term]:
    """One term or several, with a full stop after each but perhaps the last. They share `variables`."""
    parser, terms = Parser(text, "<text>", variables), list[Term]()
    while not terms or parser.kind != "end":
        terms.append(_read_placed(parser))
        parser.finish(stop_required=False)
        parser.advance()
    return terms


def _read_placed(parser: Parser) -> Term:
    (term,) = parser.lifted([parser.term(CLAUSE)], None)
    return Placer(parser.operators.named).term(term) if parser.has_names else term


def _finish_text(parser: Parser) -> None:
    parser.finish(stop_required=False)
    parser.advance()
    if parser.kind != "end":
        raise parser.unexpected("nothing after the full stop")
