"""From a subset to its score."""
