"""The forward chainer, which derives all the facts of a component bottom-up, and keeps them true.

`seminaive` derives a stratified recursion. One through negation or aggregates is put into `local_strata`, and derived
`by_local_strata`. `propagation` carries each change up the strata, and `maintenance` applies it to one component by
delete and rederive, with the `triggers` of the goals that it cannot join directly, and `running_totals` for its sums.
`strata_maintenance` does that job for local strata.
"""

from typing import TYPE_CHECKING

from ....kb.deferred import deferred_imports

if TYPE_CHECKING:
    from .propagation import propagate as propagate
else:
    __getattr__ = deferred_imports(__name__)
