import math
from dataclasses import replace

from kbshell.engine.core import derivation, join_check
from kbshell.engine.core.answers import ask
from kbshell.engine.core.base import Base
from kbshell.engine.files import loading
from kbshell.engine.rules import evaluator, planner
from kbshell.engine.rules.analysis import ordering
from kbshell.engine.rules.backward import routines, strategy
from kbshell.engine.rules.columns import bulk_calls, columnar, frames
from kbshell.engine.rules.forward import local_strata, seminaive
from kbshell.kb import store
from kbshell.kb.columns import block, rowset
from kbshell.kb.syntax.reader import read_program, read_term

# It hands A0 and B0 on as A and B through a list with a free item, so goals that need those run in the interpreter.
INTERPRETED = "length(L, 2), nth0(0, L, A0-B0), nth0(0, L, A-B)"


def base_of(text, derive=False):
    base = Base()
    base.apply(replace(read_program(text, "test.kb"), notes_repeats=True))
    if derive:
        derivation.derive(base)
    return base


def rows(base, goal, limit=None):
    return set(ask(base, read_term(goal), limit).rows)


def values(base, goal):
    """The value of the one variable in each answer, in standard order."""
    return [value for answer in ask(base, read_term(goal)) for value in answer.values()]


def change(base, add=(), remove=()):
    return loading.edit(base, [*map(read_term, add)], [*map(read_term, remove)])


def force_columns(monkeypatch, small_chunks=False):
    """Make even the smallest job run as the largest do."""
    monkeypatch.setattr(evaluator, "_IMPORT_WORK", -1)
    monkeypatch.setattr(strategy, "_BULK_WORK", -math.inf)
    monkeypatch.setattr(local_strata, "_MIN_WORK", 0)
    monkeypatch.setattr(strategy, "_BULK_INPUT", 0)
    monkeypatch.setattr(seminaive, "ROUND_WORK", 0.01)
    monkeypatch.setattr(bulk_calls, "_FEW_ROWS", 0)
    monkeypatch.setattr(store, "COLUMN_ROWS", 3)
    monkeypatch.setattr(join_check, "_FEW_ROWS", 0)
    if small_chunks:
        monkeypatch.setattr(routines, "_FIRST_ALLOWANCE", 0.5)
        monkeypatch.setattr(routines, "_MANY_TABLES", 1)
        monkeypatch.setattr(routines, "_WIDE", 1)
        for module in (ordering, planner):
            monkeypatch.setattr(module, "MANY_ROWS", 0)
        for module in (block, columnar, frames):
            monkeypatch.setattr(module, "CHUNK_ROWS", 3)
        monkeypatch.setattr(rowset, "_MAP_BITS", 3)
