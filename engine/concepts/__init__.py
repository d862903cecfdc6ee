"""Regression, generalization and purposive concept formulation."""
