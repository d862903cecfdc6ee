"""Searching a ground `task`, with what its delete `relaxation` says.

For some plan, `satisficing` alternates `greedy` search (helped by `landmarks`) with `width` search. For a cheapest one,
`optimal` is A* on landmark `cuts`. Both prune by `mutexes` when the going is hard, and `shortening` tidies the plan.
`improving` makes a first plan cheaper, by `shortcuts` and by `weights` that stand for costs. `solving` runs them all.
"""
