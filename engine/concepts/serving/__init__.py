"""Which objects can serve a purpose from the present state, as the planner finds.

`places` says where in the steps an object plays a part that the goal does not name. `search` finds one object that
serves after another, and `analogy` all the others for which its plan would work too. `relation` is `serves/2`.
"""
