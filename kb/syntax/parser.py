"""An operator-precedence parser for terms and statements."""

import re
from collections.abc import Collection, Mapping
from typing import TypeAlias

from ..clauses import Statement
from ..errors import ReadError, Source, did_you_mean
from ..goals import conjoin
from ..goals.grammar import STRING
from ..limits import MAX_NESTING, MAX_QUOTED
from ..stack import descend
from ..terms import NIL, ByName, Struct, Term, Var, args_of, make_list
from .lexer import SYMBOLS, TOKEN, is_variable_name, number_value, text_value, word_end
from .lifting import COLLECTORS, lift_collectors, lift_lambdas
from .operators import ALIASES, ARGUMENT, CLAUSE, STANDARD, Operators, operators_in_use

Vocabulary: TypeAlias = Mapping[str, Collection[str]]  # statement word: its section keys

_SHALLOW = 8  # terms nested less deeply than this are read with no check for room on the stack
_FRAMES_PER_LEVEL = 8
_ARGUMENTS = "f("
_AFTER_NAME = re.compile(r"\(|/|\s*(\.?\s*\Z|\w+:\s)")  # shows that a word is no infix operator, as in `show likes/2`


class Parser:
    """Reads with one token of lookahead: `kind` and `value`, which lie between `start` and `end`."""

    def __init__(
        self, text: str, file: str, variables: dict[str, Var] | None = None, operators: Operators | None = None
    ) -> None:
        self.text = text
        self.file = file
        self.operators = operators or operators_in_use()
        self._may_lift = False  # whether this clause has had an infix `>>`, a `setof` or a `bagof`
        self.has_names = False  # whether a goal has named its columns
        self.variables = {} if variables is None else variables
        self.kind = self.value = ""
        self.start = self.end = 0
        self._previous_end = 0
        self._brackets: list[str] = []  # those that are open, with `_ARGUMENTS` for a compound's
        self.in_directive, self.lifts = False, True
        self._in_grammar = False  # whether this is the body of a grammar rule
        self._phrase_depth = 0  # how many brackets were open where a body that is given to `phrase` began
        self._keys: Collection[str] | None = None  # the section keys of the statement that is being read
        self._line, self._line_counted_to = 1, 0
        self.advance()

    def advance(self) -> None:
        found = TOKEN.match(self.text, self.end)
        assert found and found.lastgroup
        self._previous_end = self.end
        kind = self.kind = found.lastgroup
        self.start, self.end = found.span(kind)
        self.value = found[kind]
        if kind == "word" and not self.text.isascii():
            self.end = word_end(self.text, self.end)
            self.value = self.text[self.start : self.end]
        if self.operators.infix is not STANDARD.infix and kind in ("symbol", "stray"):
            whole = SYMBOLS.match(self.text, self.start)
            if whole and whole[0] in self.operators:  # the user's own comes before an alias, or a sign split off
                self.kind, self.value, self.end = "symbol", whole[0], whole.end()
                return
        if kind == "symbol":
            self.value = ALIASES.get(self.value, self.value)

    def seek(self, position: int) -> None:
        self.end = position
        self.advance()

    def skip_clause(self) -> None:
        """Go on after the next full stop, once an error has been found before it."""
        self._brackets, self._keys, self._in_grammar, self.in_directive = [], None, False, False
        self._phrase_depth = 0
        while self.kind not in ("stop", "end"):
            if self.kind == "unclosed":  # its full stop is taken to be at the end of the line
                self.seek(len(self.text) if self.value == "/*" else (self.text + "\n").index("\n", self.start))
                return
            self.advance()
        self.advance()

    def line_at(self, position: int) -> int:
        if position < self._line_counted_to:
            self._line, self._line_counted_to = 1, 0
        self._line += self.text.count("\n", self._line_counted_to, position)
        self._line_counted_to = position
        return self._line

    def source(self, position: int) -> Source:
        return Source(self.file, self.line_at(position), position - self.text.rfind("\n", 0, position))

    def error(self, message: str, position: int | None = None) -> ReadError:
        if position is None:
            position = self._previous_end if self.kind == "end" else self.start
        source = self.source(position)
        line_end = self.text.find("\n", position)
        return ReadError(message, source, self.text[position - source.column + 1 : line_end if line_end >= 0 else None])

    def unexpected(self, wanted: str) -> ReadError:
        if self.kind == "unclosed":
            return self.error(f"this {'comment' if self.value == '/*' else 'quotation'} is never closed")
        found = {"end": "the end of the text", "stop": "a full stop"}.get(self.kind, f"`{self.value[:MAX_QUOTED]}`")
        if self.kind == "stray" and not self.value.isascii():
            found += f" (U+{ord(self.value):04X})"
        if self.kind == "symbol" and self.value == ".":
            found += "; put a file's name in quotes, and a space after a full stop"
        return self.error(f"expected {wanted}, found {found}")

    def at(self, value: str) -> bool:
        return self.value == value and self.kind != "quoted"

    def finish(self, stop_required: bool) -> None:
        """Check that a clause or command ends here."""
        if self.kind != "stop" and (stop_required or self.kind != "end"):
            raise self.unexpected("an operator or a full stop")

    # Statements

    def at_statement(self, vocabulary: Vocabulary, bare: bool) -> bool:
        """Whether a statement starts here. With `bare`, its word alone will do."""
        if self.kind != "word" or self.value not in vocabulary or self.text.startswith(("(", "{"), self.end):
            return False
        following = TOKEN.match(self.text, self.end)
        assert following and following.lastgroup
        if following.lastgroup in ("stop", "end"):
            return bare
        value = following[following.lastgroup]
        is_name = following.lastgroup == "word" and _AFTER_NAME.match(self.text, following.end())
        return bool(is_name) or ALIASES.get(value, value) not in self.operators.infix

    def statement(self, word: str, keys: Collection[str], source: Source) -> Statement:
        """The subject and sections that follow a statement's word."""
        self._keys = keys
        subject = None if self.kind in ("stop", "end") or self._at_section() else self.term(CLAUSE)
        sections: dict[str, Term] = {}
        while self._at_section():
            key = self.value
            if key not in keys:
                choices = f"; it takes {', '.join(f'`{known}:`' for known in keys)}" if keys else ""
                owner = "a goal" if word == "query" else f"`{word}`"
                raise self.error(f"{owner} has no section `{key}:`{did_you_mean(key, keys) or choices}")
            if key in sections:
                raise self.error(f"the section `{key}:` is given twice")
            self.seek(self.end + 1)
            sections[key] = self.term(CLAUSE)
        self._keys = None
        terms = self.lifted([subject, *sections.values()] if subject is not None else [*sections.values()], None)
        subject = None if subject is None else terms.pop(0)
        return Statement(word, subject, dict(zip(sections, terms)), source)

    def _at_section(self) -> bool:
        return (
            self._keys is not None
            and not self._brackets
            and self.kind == "word"
            and self.text.startswith(":", self.end)
            and not self.text.startswith(":-", self.end)
            and not is_variable_name(self.value)
        )

    def _at_section_for_term(self) -> bool:
        """Whether a section starts where a term could. A word that is no key, as in `X = shop:tea`, starts a term."""
        return self._at_section() and (self.value in (self._keys or ()) or self.text.startswith(": ", self.end))

    def _in_phrase(self) -> bool:
        """Whether this is a part of the grammar body in `phrase((A, B), ...)`."""
        return 0 < self._phrase_depth < len(self._brackets) and set(self._brackets[self._phrase_depth :]) == {"("}

    # Terms

    def lifted(self, terms: list[Term], source: Source | None) -> list[Term]:
        """The terms of one clause or statement, with each lambda, and each `setof` or `bagof` goal, lifted."""
        if not self._may_lift:
            return terms
        terms, self._may_lift = list(args_of(lift_lambdas(Struct("", tuple(terms)), source))), False
        return [
            lift_collectors(term, Struct("", (*terms[:i], *terms[i + 1 :])), source) for i, term in enumerate(terms)
        ]

    def term(self, limit: int, depth: int = 0) -> Term:
        """A term whose priority is at most `limit`."""
        return self._term(limit, depth) if depth < _SHALLOW else descend(_FRAMES_PER_LEVEL, self._term, limit, depth)

    def _term(self, limit: int, depth: int) -> Term:
        left, priority = self._operand(limit, depth)
        infix, postfix = self.operators.infix, self.operators.postfix
        while True:
            name = ";" if self.value == "|" and self._brackets[-1:] != ["["] else self.value
            if not (limits := infix.get(name) or postfix.get(name)) or limits[0] > limit or priority > limits[1]:
                return left
            if (name == "," and self._separates_items()) or self._at_section():
                return left
            depth, priority = depth + 1, limits[0]
            self.advance()
            if name == ",":
                left = conjoin([left, *self._items(ARGUMENT, depth)])
            elif name in infix and (name not in postfix or self._at_operand()):
                self._may_lift |= name == ">>" and self.lifts
                outer, self._in_grammar = self._in_grammar, self._in_grammar or name == "-->"
                left = Struct(name, (left, self.term(limits[2], depth)))
                self._in_grammar = outer
            else:
                left, priority = Struct(name, (left,)), postfix[name][0]

    def _separates_items(self) -> bool:
        return bool(self._brackets) and self._brackets[-1] in ("[", _ARGUMENTS)

    def _operand(self, limit: int, depth: int) -> tuple[Term, int]:
        if depth > MAX_NESTING:
            raise self.error(f"a term may be nested at most {MAX_NESTING:,} deep")
        kind, value = self.kind, self.value
        if kind == "word" and is_variable_name(value):
            return self._variable(value), 0
        if kind == "number":
            return self._literal(), 0
        if kind == "punctuation" and value in "([{":
            return self._bracketed(value, depth + 1), 0
        if self.in_directive and kind in ("stray", "symbol") and value != "not":  # `op/3` may name `¬`, or `<=` itself
            kind, value = "symbol", self.text[self.start : self.end]
        if kind not in ("word", "quoted", "symbol") or self._at_section_for_term():
            raise self.unexpected("a term")
        start = self.start
        name = str(self._literal()) if kind == "quoted" else value
        if kind != "quoted":
            self.advance()
        elif value[0] == "`" or (value[0] == '"' and self._in_phrase()):
            return make_list(list(map(ord, name))), 0
        elif value[0] == '"' and self._in_grammar and set(self._brackets) <= {"("}:
            return Struct(STRING, (name,)), 0
        touching = self.start == self._previous_end
        if touching and self.at("("):
            self._open(_ARGUMENTS)
            outer = self._phrase_depth
            if name == "phrase" and self.at("("):
                self._phrase_depth = len(self._brackets)
            args = self._items(CLAUSE, depth + 1)
            self._phrase_depth = outer
            self._close(")", "`,` or `)`")
            self._may_lift |= (name, len(args)) in COLLECTORS and self.lifts
            return Struct(name, tuple(args)), 0
        if touching and self.at("{") and (kind == "quoted" or name not in self.operators.prefix):
            return self._by_name(name, self.source(start), depth + 1), 0
        if kind != "quoted" and name in self.operators.prefix and self._at_operand():
            if touching and name in "-+" and self.kind == "number":
                return self._literal(name), 0
            priority, operand_limit = self.operators.prefix[name]
            return Struct(name, (self.term(min(operand_limit, limit), depth + 1),)), min(priority, limit)
        return name, 0

    def _by_name(self, name: str, source: Source, depth: int) -> Term:
        """A goal such as `staff{name: P}`, with only the arguments that it names. names.py puts them in place."""
        self._open(_ARGUMENTS)
        self.has_names, columns, args = True, [], list[Term]()
        while not self.at("}") and (not args or self.at(",")):
            if args:
                self.advance()
            if self.kind not in ("word", "quoted", "number"):
                raise self.unexpected("the name of a column")
            columns.append(str(self._literal()) if self.kind == "quoted" else self._word())
            if not self.text.startswith(":", self.start):
                raise self.unexpected(f"`:` and a value for the column `{columns[-1]}`")
            self.seek(self.start + 1)
            args.append(self.term(CLAUSE, depth))
        self._close("}", "`,` or `}`")
        return Struct(ByName.of(name, columns, dict(enumerate(columns)), source), tuple(args))

    def _word(self) -> str:
        word = self.value
        self.advance()
        return word

    def _at_operand(self) -> bool:
        if self.kind == "punctuation":
            return self.value in "([{"
        if self.kind in ("stop", "end") or self._at_section_for_term():
            return False
        return (
            self.value not in self.operators.infix
            or self.value in self.operators.prefix
            or self.text.startswith("(", self.end)
        )

    def _variable(self, name: str) -> Var:
        start = self.start
        self.advance()
        if (self.at("(") or self.at("{")) and self.start == self._previous_end:
            raise self.error(f"`{name}` is a variable, so it takes no arguments; start a name in lower case", start)
        if name == "_":
            return Var()
        return self.variables.get(name) or self.variables.setdefault(name, Var(name))

    def _literal(self, sign: str = "") -> Term:
        try:
            value = text_value(self.value) if self.kind == "quoted" else number_value(sign + self.value)
        except ValueError as problem:
            raise self.error(str(problem)) from None
        self.advance()
        return value

    def _items(self, limit: int, depth: int) -> list[Term]:
        """One or more terms with commas between them."""
        items = [self.term(limit, depth)]
        while self.value == ",":
            self.advance()
            items.append(self.term(limit, depth))
        return items

    def _bracketed(self, opener: str, depth: int) -> Term:
        self._open(opener)
        if opener == "[":
            items = [] if self.at("]") else self._items(CLAUSE, depth)
            tail: Term = NIL
            if items and self.at("|"):
                self.advance()
                tail = self.term(CLAUSE, depth)
            self._close("]", "`,`, `|` or `]`")
            return make_list(items, tail)
        if opener == "(":
            inner = self.term(CLAUSE, depth)
            self._close(")", "an operator or `)`")
            return inner
        inner = "{}" if self.at("}") else Struct("{}", (self.term(CLAUSE, depth),))
        self._close("}", "an operator or `}`")
        return inner

    def _open(self, opener: str) -> None:
        self._brackets.append(opener)
        self.advance()

    def _close(self, closer: str, wanted: str) -> None:
        if not self.at(closer):
            raise self.unexpected(wanted)
        self._brackets.pop()
        self.advance()
