"""The decision-tree and random-forest engines, and the tree code that they share."""
