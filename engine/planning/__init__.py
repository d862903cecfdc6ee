"""Plans: finding them, checking them and carrying them out.

    grounding/    operators as ground actions over numbered facts
    search/       the searches on those, and their heuristics
    numeric/      the same for operators that work out new numbers
    reductions/   smaller tasks that answer for one with many objects

`statements` and `domain` keep the operators, and `steps` says what one means; `validation` takes given steps. `plans`
is the way in to search. Its `planner` chooses between `ground`, `numeric` and `lifted` search, which start from a
`relevance` analysis and stop when their `effort` is spent. `links` and `blockers` explain a plan, or the lack
of one. `questions` is the command, with `alternatives` for `with:` and `without:`, and `excuses` for `changing:`.
"""

from typing import TYPE_CHECKING

from ...kb.deferred import deferred_imports

if TYPE_CHECKING:
    from .alternatives import check_patterns as check_patterns
    from .alternatives import plan_under as plan_under
    from .alternatives import restricted as restricted
    from .excuses import find_excuses as find_excuses
else:
    __getattr__ = deferred_imports(__name__)
