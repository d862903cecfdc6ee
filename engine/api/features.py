"""The way in to every feature. Importing them all would double the start-up time, so each waits until it is used.

The imports below are the only list of them. Write `features.why(...)`: importing a name from here loads it at once.
"""

from typing import TYPE_CHECKING

from ...kb.deferred import deferred_imports

if TYPE_CHECKING:
    from ..concepts.generalize import Generalization, generalize
    from ..concepts.parts import Roles, formulated
    from ..concepts.regress import Preconditions, preconditions
    from ..concepts.show import Concept
    from ..concepts.show import show as show_concept
    from ..concepts.statements import declare as declare_concepts
    from ..concepts.statements import refresh as refresh_concepts
    from ..core.profiling import profile
    from ..decisions.decide import Decision, decide
    from ..decisions.investigate import Investigations, investigate
    from ..decisions.show import Categories, abstract
    from ..decisions.show import show as show_abstraction
    from ..decisions.statements import declare as declare_abstractions
    from ..decisions.sweep import Sweep, sweep
    from ..decisions.turning import Thresholds
    from ..explain.brief.reasons import Brief, brief
    from ..explain.check import Checked, check
    from ..explain.excerpts import proof_lines
    from ..explain.prover import prove
    from ..explain.statements import declare as declare_wordings
    from ..explain.testing import Tested, run_tests
    from ..explain.versions.comparison import Compared, compare
    from ..explain.whatif import WhatIf, whatif
    from ..explain.why import Why, why
    from ..explain.whynot import WhyNot, changeable, whynot
    from ..planning.plans import Plan, find_plan
    from ..planning.questions import PlanQuestion, answer_question
    from ..planning.statements import declare as declare_operators
    from ..planning.validation import Validation, do, steps_of, validate
    from ..show.overview import show
    from .assumptions import Assumed, read_assumptions
    from .pickling import PickledBase, pickled, restore
    from .staging import Staged, Stages
else:
    __getattr__ = deferred_imports(__name__)
