"""The arguments for which each function of arithmetic is sure to have a value."""

from ...kb.errors import EvaluationError
from ...kb.terms import Struct, Term, is_ground, subterms
from ..rules import compare, evaluate

MAX_EXPONENT = 700  # with a greater one, `sinh` and `cosh` overflow, and a power may soon have too many digits

_TOTAL = (
    *("+", "-", "*", "abs", "sign", "min", "max", "float", "floor", "ceiling", "truncate", "round", "integer"),
    *("sin", "cos", "tan", "atan", "atan2", "tanh"),
)


def domain(call: Struct) -> list[Struct] | None:
    """Comparisons and `integer` tests under which a function has a value, given that its arguments have.

    They may be stricter than need be. The result is None if no such tests are known.
    """
    try:
        tests = _tests(call)
        if tests is None or not all(_holds(test) for test in tests if test.ground):
            return None
    except EvaluationError:
        return None
    return [test for test in tests if not test.ground]


def partial_calls(*terms: Term) -> list[Struct]:
    """The calls in some expressions that raise an error for some numbers, as one that divides by a variable does."""
    return [part for part in subterms(*terms) if type(part) is Struct and not part.ground and domain(part) != []]


def _tests(call: Struct) -> list[Struct] | None:
    whole = [Struct("integer", (arg,)) for arg in call.args]
    match call.name, call.args:
        case "/", (_, divisor):
            return [Struct("=\\=", (divisor, 0))]
        case "mod" | "rem" | "//" | "div", (_, divisor):
            return [Struct("=\\=", (divisor, 0)), *whole]
        case "gcd" | "lcm" | "/\\" | "\\/" | "xor" | "\\", _:
            return whole
        case "<<" | ">>", (_, places):
            return [*whole, *_within(places, MAX_EXPONENT)]
        case "round", (_, places):
            return [whole[1], *_within(places, MAX_EXPONENT)]
        case "sqrt", (only,):
            return [Struct(">=", (only, 0))]
        case "log" | "log2" | "log10", (*bases, _):
            return [*[Struct(">", (arg, 0)) for arg in call.args], *[Struct("=\\=", (base, 1)) for base in bases]]
        case "asin" | "acos", (only,):
            return _within(only, 1)
        case "exp", (only,):
            return [Struct("=<", (only, MAX_EXPONENT))]
        case "sinh" | "cosh", (only,):
            return _within(only, MAX_EXPONENT)
        case "**" | "^", (base, exponent) if not is_ground(exponent):
            return [Struct(">", (base, 0)), *_within(exponent, MAX_EXPONENT)]
        case "**" | "^", (base, exponent):
            power = evaluate(exponent)
            signs = [] if type(power) is int else [Struct(">=", (base, 0))]
            return signs + ([Struct("=\\=", (base, 0))] if power < 0 else [])
    return [] if call.name in _TOTAL else None


def _within(value: Term, limit: int) -> list[Struct]:
    return [Struct(">=", (value, -limit)), Struct("=<", (value, limit))]


def _holds(test: Struct) -> bool:
    if test.name == "integer":
        return type(evaluate(test.args[0])) is int
    return compare(test.name, test.args[0], test.args[1])
