"""The studies of the two papers, and their published figures."""
