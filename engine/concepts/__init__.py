"""Goal regression, explanation-based generalization, and PurForm (Kedar-Cabelli 1987), which is made of the two.

    conditions/    conjunctions of conditions: unfolding them along a proof, tidying them and naming their variables
    regression/    taking a goal back through a plan
    formulation/   from a purpose and an example to the definition of a concept

Each of those uses only the ones before it. The commands are `regress`, `generalize`, `formulate` and `show`.
`statements` loads concepts from files and keeps them current.
"""
