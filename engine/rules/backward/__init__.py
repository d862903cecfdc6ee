"""The backward chainer, which works top-down and so derives only what a call needs.

The `chainer` makes a routine for each procedure. `strategy` chooses its kind from the shape of its `recursion`, and
`routines` has one class for each kind. `tabling` (SLG resolution) always works; `magic` hands a costly call to the
forward chainer by magic sets. `resolution` runs goals whose arguments hold variables, and `blame` words errors.
"""

from typing import TYPE_CHECKING

from ....kb.deferred import deferred_imports

if TYPE_CHECKING:
    from .resolution import Resolution as Resolution
    from .rule_sets import RuleSet as RuleSet
else:
    __getattr__ = deferred_imports(__name__)
