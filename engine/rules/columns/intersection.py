"""Two relations that both give values for a variable: each row is joined first with the one that has fewer for it.

This is the step of Generic Join (Ngo, Ré and Rudra) that keeps a triangle round a hub from being quadratic.
"""

from collections.abc import Iterator, Sequence

import numpy as np

from ....kb.columns.keys import distinct_rows
from ....kb.terms import Var
from ..analysis.literals import Call
from ..database import Database
from .frames import ORIGIN, Chunk, Frame, Join, joined

_FEW_MATCHES = 32  # a row with no more than this is not worth a second look
_CLEAR_GAIN = 4  # going by a rival takes two joins, so it must have this many times fewer matches


def intersected(
    database: Database, frame: Frame, call: Call, rivals: Sequence[Call], wanted: Sequence[Var]
) -> Iterator[Chunk]:
    """A call's solutions for each row, without some that one of the `rivals`, which are still to run, would reject."""
    relation = database[call.predicate]
    join = Join(frame, relation, call.args)
    counts = join.counts()
    if counts.max() <= _FEW_MATCHES:
        yield from join.chunks(wanted)
        return
    frame = Frame(frame.size, {**frame.columns, ORIGIN: np.arange(frame.size)})
    is_left = np.ones(frame.size, bool)
    for rival in rivals:
        fewer = _CLEAR_GAIN * Join(frame, database[rival.predicate], rival.args).counts() < counts
        fewer &= is_left & (counts > _FEW_MATCHES)
        is_left &= ~fewer
        for rows in _narrowed(database, frame.where(fewer, frame.columns), call, rival):
            yield from _solutions(Join(rows, relation, call.args), rows, wanted)
    if is_left.any():
        rows = frame.where(is_left, frame.columns)
        yield from _solutions(Join(rows, relation, call.args), rows, wanted)


def _narrowed(database: Database, frame: Frame, call: Call, rival: Call) -> Iterator[Frame]:
    """The rows, with each distinct binding that the rival gives to variables of the call."""
    shared = [variable for variable in rival.variables if variable in call.variables and variable not in frame.columns]
    chunks = Join(frame, database[rival.predicate], rival.args).chunks(shared) if frame.size else iter(())
    if any(variable not in shared and variable not in frame.columns for variable in rival.variables):
        rows, columns = joined(list(chunks), len(shared))
        rows, *columns = distinct_rows([rows, *columns])
        chunks = iter([(rows, columns)])
    return (frame.extended(chunk, shared, frame.columns) for chunk in chunks if len(chunk[0]))


def _solutions(join: Join, rows: Frame, wanted: Sequence[Var]) -> Iterator[Chunk]:
    return ((rows.columns[ORIGIN].take(found), columns) for found, columns in join.chunks(wanted))
