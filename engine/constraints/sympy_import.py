"""sympy, without the warning filter that importing it adds, since the filters are the host's to set."""

import warnings

with warnings.catch_warnings():
    import sympy
    from sympy.core.function import AppliedUndef

__all__ = ["AppliedUndef", "sympy"]
