"""Scoring every subset of a space: the plan, the workers, and what is kept of their chunks."""
