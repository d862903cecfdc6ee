"""Plans: finding them, checking them and carrying them out.

    grounding/    operators as ground actions over numbered facts
    search/       the searches on those, and their heuristics
    reductions/   smaller tasks that answer for one with many objects, or endless numbers

`statements` and `domain` keep the operators, and `steps` says what one means; `validation` takes given steps. `plans`
is the way in to search: its `planner` chooses between `ground` and `lifted` search, each of which starts from what
bears on the goal (`dependence`) and counts its `effort`. `links` and `blockers` explain a plan, or the lack of one.
"""
