"""Removing the steps that a plan does not need."""

from .task import DEAD, GroundTask

_MAX_WORK = 30_000  # steps tried, as each removal replays the rest of the plan
_STEP_WORK = 3  # a step that is taken counts as this many that are only tried


def shortened(task: GroundTask, plan: list[int]) -> list[int]:
    """Drop each step in turn, with the later ones that then cannot be taken, if the goal is still reached."""
    pre, successor = task.pre, task.successor
    states, position, work = task.states(plan), 0, 0
    while position < len(plan) and work < _MAX_WORK:
        state, rest = states[position], []
        for action in plan[position + 1 :]:
            if state & pre[action] == pre[action]:
                if (state := successor(state, action)) == DEAD:
                    break
                rest.append(action)
        work += len(plan) - position + _STEP_WORK * task.step_work * len(rest)
        if state != DEAD and task.is_goal(state):
            plan = plan[:position] + rest
            states = task.states(plan)
        else:
            position += 1
    return plan[: next(steps for steps, state in enumerate(states) if task.is_goal(state))]
