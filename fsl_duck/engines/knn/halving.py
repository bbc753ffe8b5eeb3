"""The order in which a node's rows are left when scikit-learn's kd-tree halves them.

It calls `std::nth_element`, whose standard fixes the halves but not the order within them. These
functions leave distinct integers as each of the three C++ libraries does.
"""

import numpy as np

from fsl_duck.simd.bits import count_bits
from fsl_duck.simd.compiling import inlined, keep_small, span

# libstdc++ (Linux), libc++ (macOS) and Microsoft's.
LIBRARIES = GNU, LLVM, MICROSOFT = range(3)


@inlined
def halve(items: np.ndarray, library: int, spare: np.ndarray) -> None:
    """Move the lower `items.size // 2` to the front. `spare` has one more cell than `items`."""
    if library == GNU:
        _as_gnu(items, spare)
    elif library == LLVM:
        _as_llvm(items, spare)
    else:
        _as_microsoft(items)


@inlined
def _as_gnu(items: np.ndarray, spare: np.ndarray) -> None:
    """Keep the pivot in front, and turn to a heap after 2 log2(n) rounds."""
    start, half, stop, rounds = 0, items.size // 2, items.size, 0
    while stop - start > 3:
        if items.size >> (rounds // 2) == 1:
            _by_heap(items[start:stop], half - start)
            return
        rounds += 1
        a, b, c = start + 1, (start + stop) // 2, stop - 1
        rank_a = count_bits((items[a] > items[b]) + 2 * (items[a] > items[c]))
        swap(items, start, a if rank_a == 1 else b if (items[b] < items[c]) == (rank_a == 0) else c)
        cut = _exchange(items, start + 1, stop, items[start], spare)
        start, stop = (cut, stop) if cut <= half else (start, cut)
    _sort(items, start, stop)


@inlined
def _as_llvm(items: np.ndarray, spare: np.ndarray) -> None:
    """Let the pivot be exchanged like a greater item, and then put it between the two sides."""
    keep_small()
    start, half, stop = 0, items.size // 2, items.size
    while stop - start > 7:
        middle = (start + stop) // 2
        _sort_three(items, start, middle, stop - 1)
        pivot = items[middle]
        cut = place = _exchange(items, start, stop, pivot, spare)
        while items[place] != pivot:
            place += 1
        swap(items, cut, place)
        if cut == half:
            return
        start, stop = (cut + 1, stop) if cut < half else (start, cut)
    _sort(items, start, stop)


@inlined
def _as_microsoft(items: np.ndarray) -> None:
    """Take a median of three, or of three medians, and work outward from it."""
    keep_small()
    start, half, stop = 0, items.size // 2, items.size
    while stop - start > 32:
        middle, step = (start + stop) // 2, (stop - start) // 8 if stop - start > 41 else 0
        for center in (start + step, middle, stop - 1 - step):
            _sort_three(items, center - step, center, center + step)
        _sort_three(items, start + step, middle, stop - 1 - step)
        cut = start + _exchange_outward(items[start:stop], middle - start)
        if cut == half:
            return
        start, stop = (cut + 1, stop) if cut < half else (start, cut)
    _sort(items, start, stop)


@inlined
def _exchange(items: np.ndarray, start: int, stop: int, pivot: int, spare: np.ndarray) -> int:
    """Swap misplaced items in pairs from the ends inward, and return where the lesser ones end.

    Listing them first spares the branches of the usual loop, which no processor can predict.
    """
    cut = start
    for place in span(start, stop):
        cut += items[place] < pivot
    count = 0
    for place in span(start, cut):
        spare[np.uint64(count)] = place
        count += items[place] >= pivot
    n_pairs = count
    for place in span(cut, stop):
        spare[np.uint64(count)] = place
        count += items[place] < pivot
    for pair in span(0, n_pairs):
        swap(items, spare[pair], spare[np.uint64(count - 1 - pair)])
    return cut


@inlined
def _exchange_outward(items: np.ndarray, place: int) -> int:
    """Swap pairs around the pivot at `place`, which moves for each item left over. Return it."""
    pivot, down, up = items[place], place - 1, place + 1
    while True:
        while up < items.size and items[np.uint64(up)] > pivot:
            up += 1
        while down >= 0 and items[np.uint64(down)] < pivot:
            down -= 1
        if down >= 0 and up < items.size:
            swap(items, down, up)
        elif down < 0 and up == items.size:
            return place
        else:
            stray, toward = (up, 1) if down < 0 else (down, -1)
            swap(items, stray, place + toward)
            swap(items, place, place + toward)
            place += toward
        down, up = max(down - 1, -1), min(up + 1, items.size)


@inlined
def _by_heap(items: np.ndarray, rank: int) -> None:
    """Gather the lowest `rank + 1` in a max-heap at the front, and move its top to `rank`."""
    keep_small()
    for place in range(rank // 2, -1, -1):
        _sink(items, place, rank + 1)
    for place in range(rank + 1, items.size):
        if items[place] < items[0]:
            swap(items, 0, place)
            _sink(items, 0, rank + 1)
    swap(items, 0, rank)


@inlined
def _sink(items: np.ndarray, place: int, size: int) -> None:
    while 2 * place + 1 < size:
        child = 2 * place + 1
        child += child + 1 < size and items[child + 1] > items[child]
        if items[child] < items[place]:
            return
        swap(items, place, child)
        place = child


@inlined
def _sort(items: np.ndarray, start: int, stop: int) -> None:
    for end in span(start + 1, stop):
        item = items[end]
        for place in span(start, end):
            items[place], item = min(items[place], item), max(items[place], item)
        items[end] = item


@inlined
def _sort_three(items: np.ndarray, a: int, b: int, c: int) -> None:
    for low, high in ((a, b), (b, c), (a, b)):
        items[low], items[high] = min(items[low], items[high]), max(items[low], items[high])


@inlined
def swap(items: np.ndarray, one: int, other: int) -> None:
    a, b = np.uint64(one), np.uint64(other)
    items[a], items[b] = items[b], items[a]
