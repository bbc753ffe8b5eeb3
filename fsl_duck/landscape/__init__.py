"""What a landscape looks like, computed from its fitness array.

`fitness` is indexed by mask. It holds -inf for the empty subset where that is infeasible.
"""
