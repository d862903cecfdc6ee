"""Terms as text that reads back, and is safe to show on a terminal."""

import re
from collections import Counter
from decimal import Decimal

from ..clauses import Anonymous, Clause, Statement
from ..goals import TRUE, conjuncts, operands
from ..goals.grammar import STRING
from ..stack import recursive
from ..terms import CONS, NIL, ByName, Key, Struct, Term, Var, key_of, occurrences, split_list, subterms
from .lexer import is_variable_name, word_end
from .operators import ARGUMENT, CLAUSE, operators_in_use

_WORD = re.compile(r"[^\W\d]\w*")
_ESCAPES = {"\\": "\\\\", "'": "\\'", "\n": "\\n", "\t": "\\t", "\r": "\\r"}
_LINE_WIDTH = 100  # a longer clause or statement is written on several lines
_SHORT_BITS = 2000  # about 600 digits; a host may set `str` to refuse integers from 640


def _is_word(text: str) -> bool:
    if (start := _WORD.match(text)) is None:
        return False
    return start.end() == len(text) or (word_end(text, start.end()) == len(text) and text.isprintable())


def write_text(text: str) -> str:
    """An atom, quoted if it must be."""
    if _is_word(text) and not is_variable_name(text):
        return text
    if text.isprintable():
        return "'" + text.replace("\\", "\\\\").replace("'", "\\'") + "'"
    return f"'{_escaped(text)}'"


def write_column(name: str) -> str:
    """A column's name as it stands in braces, where a capital does not make a variable."""
    return name if _is_word(name) else write_text(name)


def _escaped(text: str) -> str:
    return "".join(_ESCAPES.get(c) or (c if c.isprintable() else f"\\x{ord(c):x}\\") for c in text)


def write_number(value: int | float) -> str:
    if isinstance(value, int) and value.bit_length() > _SHORT_BITS:
        return str(Decimal(value))
    return repr(value)


def write_key(key: Key) -> str:
    return f"{write_text(key[0])}/{key[1]}"


class Writer:
    """Writes terms with consistent variable names: no two variables share one, and `_` is kept for a lone one.

    Give it every term that will be written, so that it can tell which anonymous variables are lone.
    """

    def __init__(self, *terms: Term) -> None:
        self._counts: dict[Var, int] = Counter(found) if (found := occurrences(terms)) else {}
        self._operators = operators_in_use()
        self._lambdas: set[Term] = set()
        self._names: dict[Var, str] = {}
        self._taken: set[str] = set()
        self._wanted = {variable.name for variable in self._counts}
        self._suffixes: dict[str, int] = {}

    def name(self, variable: Var) -> str:
        if variable not in self._names:
            self._names[variable] = self._new_name(variable)
        return self._names[variable]

    def _new_name(self, variable: Var) -> str:
        name = variable.name
        if name == "_" and self._counts.get(variable) == 1:
            return name
        stem = "V" if name == "_" else name
        if name == "_" or name in self._taken:
            while name in self._taken or name in self._wanted or name == "_":
                self._suffixes[stem] = self._suffixes.get(stem, 1) + 1
                name = f"{stem}{self._suffixes[stem]}"
        self._taken.add(name)
        return name

    def text(self, term: Term, limit: int = ARGUMENT) -> str:
        """The term, bracketed if its priority is above `limit`. By default it can be one of a list or conjunction."""
        if type(term) is not Struct:
            return self._write(term, limit)
        term.check_size()
        return self._compound(term, limit)

    def texts(self, terms: "list[Term] | tuple[Term, ...]") -> list[str]:
        return [self.text(term) for term in terms]

    def _write(self, term: Term, limit: int) -> str:
        if isinstance(term, str):
            return write_text(term)
        if isinstance(term, Var):
            return self.name(term)
        if not isinstance(term, Struct):
            return write_number(term)
        return self._compound(term, limit)

    @recursive
    def _compound(self, term: Struct, limit: int) -> str:
        name, args = term.name, term.args
        if term is NIL or (name == CONS and len(args) == 2):
            items, tail = split_list(term)
            rest = "" if tail is NIL else " | " + self._write(tail, ARGUMENT)
            return f"[{', '.join([self._write(item, ARGUMENT) for item in items])}{rest}]"
        if name == "{}" and len(args) == 1:
            return f"{{{self._write(args[0], CLAUSE)}}}"
        if name == STRING:
            return '"' + _escaped(str(args[0])).replace("\\'", "'").replace('"', '\\"') + '"'
        if type(name) is Anonymous:
            self._counts = {**Counter(occurrences([name.written])), **self._counts}
            written = name.as_written(args)
            self._lambdas.update(subterms(written) if len(args) > len(name.shared) else [written])
            return self._write(written, limit)
        if type(name) is ByName and len(args) == len(name.columns):
            return self._by_name(name, args)
        operators = self._operators
        if len(args) == 2 and name in operators.infix and not (name == ">>" and self._passes_for_lambda(term)):
            priority, text = operators.infix[name][0], self._infix(term)
        elif len(args) == 1 and name in operators.prefix:
            priority, text = operators.prefix[name][0], self._prefix(name, args[0])
        elif len(args) == 1 and name in operators.postfix:
            priority, operand_limit = operators.postfix[name]
            text = f"{self._operand(args[0], operand_limit)} {name}"
            if name in operators.infix or not name.isalpha():  # it could run into what follows, such as a full stop
                return f"({text})"
        else:
            return f"{write_text(name)}({', '.join([self._write(arg, ARGUMENT) for arg in args])})"
        return f"({text})" if priority > limit else text

    def _by_name(self, name: ByName, args: tuple[Term, ...]) -> str:
        """The columns that were named, and any other that holds more than a lone anonymous variable."""
        lone = [type(arg) is Var and arg.name[0] == "_" and self._counts.get(arg, 1) == 1 for arg in args]
        shown = dict.fromkeys([*name.written, *(i for i in range(len(args)) if not lone[i])])
        cells = [f"{write_column(name.spelling(i))}: {self._write(args[i], ARGUMENT)}" for i in shown]
        functor = f"'{name}'" if name.isalpha() and name in self._operators else write_text(name.plain)
        return f"{functor}{{{', '.join(cells)}}}"

    def _passes_for_lambda(self, term: Struct) -> bool:
        """Whether a `>>` term is data that could be read back as a lambda, if it were written with the operator."""
        left, right = term.args
        has_list = key_of(left) in ((CONS, 2), ("/", 2)) or left is NIL
        return has_list and (right == TRUE or not term.ground) and term not in self._lambdas

    def _operand(self, term: Term, limit: int) -> str:
        if isinstance(term, str) and term in self._operators:
            return f"'{term}'" if term.isalpha() else write_text(term)
        return self._write(term, limit)

    def _infix(self, term: Struct) -> str:
        name = term.name
        _, left_limit, right_limit = self._operators.infix[name]
        if name == ",":
            parts, rest = [], term
            while isinstance(last := rest.args[1], Struct) and last.name == "," and len(last.args) == 2:
                parts.append(rest.args[0])
                rest = last
            return ", ".join([self._operand(part, ARGUMENT) for part in (*parts, *rest.args)])
        left, right = self._operand(term.args[0], left_limit), self._operand(term.args[1], right_limit)
        tight = name in ("-", "/") and isinstance(term.args[0], str) and (right[0].isalnum() or right[0] == "'")
        return f"{left}{name}{right}" if tight else f"{left} {name} {right}"

    def _prefix(self, name: str, operand: Term) -> str:
        text = self._operand(operand, self._operators.prefix[name][1])
        if _is_word(name):
            return f"{name} {text}"
        if text[0].isalpha() or text[0] in "_'[":
            return name + text
        return f"{name}({self._write(operand, ARGUMENT)})"


def write(term: Term, limit: int = CLAUSE) -> str:
    """A term as text, with its variables named without regard to any other term."""
    return Writer(term).text(term, limit)


Struct.to_text = write


def write_all(terms: "list[Term] | tuple[Term, ...]") -> list[str]:
    """Several terms whose variables are named consistently."""
    return Writer(*terms).texts(terms)


def write_clause(clause: Clause) -> str:
    """A clause with its full stop, on one line if it fits and else a goal to a line."""
    writer = Writer(clause.grammar_rule or clause.term)
    if clause.grammar_rule:
        start, body = (writer.texts(operands(side, ",")) for side in clause.grammar_rule.args)
        return _rule_text(f"{', '.join(start)} -->", body)
    head = writer.text(clause.head, CLAUSE - 1)
    return (
        f"{head}." if clause.body == TRUE else _rule_text(f"{head} :-", writer.texts(conjuncts(clause.body) or [TRUE]))
    )


def _rule_text(start: str, goals: list[str]) -> str:
    line = f"{start} {', '.join(goals)}."
    return line if len(line) <= _LINE_WIDTH else f"{start}\n    " + ",\n    ".join(goals) + "."


def write_statement(statement: Statement) -> str:
    """A statement with its full stop, on one line if it fits and else a section to a line."""
    subject = [] if statement.subject is None else [statement.subject]
    writer = Writer(*subject, *statement.sections.values())

    def part(term: Term) -> str:
        text = (
            _signature(term, writer) if statement.word == "relation" and term in subject else writer.text(term, CLAUSE)
        )
        # A leading sign would read as an infix operator after the statement's word.
        return f"({text})" if term in subject and text[0] in "-+" else text

    parts = [" ".join([statement.word, *map(part, subject)])]
    parts += [f"{key}: {part(value)}" for key, value in statement.sections.items()]
    line = "  ".join(parts)
    return (line if len(line) <= _LINE_WIDTH else "\n    ".join(parts)) + "."


def _signature(subject: Term, writer: Writer) -> str:
    """The subject of a `relation` statement, with each column as `name: type`."""
    if type(subject) is not Struct or subject.name == "/":
        return writer.text(subject, CLAUSE)
    columns = [": ".join([writer._operand(part, ARGUMENT) for part in operands(each, ":")]) for each in subject.args]
    return f"{write_text(subject.name)}({', '.join(columns)})"
