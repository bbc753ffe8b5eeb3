"""Scoring every subset: the plan, the workers, and the chunks that they share."""
