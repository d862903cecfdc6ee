"""Goal regression, explanation-based generalization, and PurForm (Kedar-Cabelli 1987), which is made of the two.

    conditions/    conjunctions of conditions: unfolding them along a proof, tidying them and naming their variables
    regression/    taking a goal back through a plan
    formulation/   from a purpose and an example to the definition of a concept
    serving/       which objects can serve a purpose from the present state

Each of those uses only the ones before it. The commands are `regress`, `generalize`, `formulate` and `show`.
`formulate` reads its `targets`, and goes on to `completion` and to the `parts` of a wider plan; `show` uses `listing`.
`statements` loads concepts from files and keeps them current.
"""
