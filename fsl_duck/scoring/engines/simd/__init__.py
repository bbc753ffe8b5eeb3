"""What the engines need of numba beyond plain loops: vector values and small helpers."""
