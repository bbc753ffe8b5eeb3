"""Where a network's nodes are drawn."""

import numpy as np
import pandas as pd

_STEPS = 80


def places(sizes: np.ndarray, edges: pd.DataFrame) -> np.ndarray:
    """Return each node's place in the unit square, the same every time."""
    # The many faint edges of a dense network would pull all nodes into one heap.
    strong = edges.sort_values("weight", ascending=False, kind="stable").groupby("source").head(4)
    found = _springs(len(sizes), strong)
    span = np.ptp(found, axis=0)
    scaled = np.where(span > 0, (found - found.min(axis=0)) / np.where(span > 0, span, 1), 0.5)
    return _apart(scaled, sizes)


def _springs(n_nodes: int, edges: pd.DataFrame) -> np.ndarray:
    """Fruchterman and Reingold's forces. networkx takes several times as long on 2,000 nodes."""
    source, target = edges["source"].to_numpy(), edges["target"].to_numpy()
    stiffness, spacing = np.sqrt(edges[["weight"]].to_numpy()), 1.6 / np.sqrt(n_nodes + 1)
    spots = np.random.default_rng(0).random((n_nodes, 2)) - 0.5
    for longest_move in np.linspace(0.1, 0, _STEPS, endpoint=False):
        x, y = spots.T.astype(np.float32)
        pushes = 1 / (np.square(x[:, None] - x) + np.square(y[:, None] - y) + np.float32(1e-4))
        np.fill_diagonal(pushes, 0)
        sums = pushes @ np.column_stack([x, y, np.ones_like(x)])
        force = spacing**2 * (spots * sums[:, 2:] - sums[:, :2])
        # A weak pull to the middle keeps unconnected nodes from flying off.
        force -= 0.04 * spots * _lengths(spots) / spacing
        offsets = spots[target] - spots[source]
        pulls = stiffness * offsets * _lengths(offsets) / spacing
        np.add.at(force, source, pulls)
        np.subtract.at(force, target, pulls)
        spots += longest_move * force / np.maximum(_lengths(force), 0.01)
    return spots


def _apart(spots: np.ndarray, sizes: np.ndarray) -> np.ndarray:
    """Push the largest nodes off each other. Hubs share their neighbors, so they land in a heap."""
    largest = np.argsort(-sizes, kind="stable")[:60]
    radii = 0.012 + 0.035 * np.sqrt(sizes[largest] / sizes.max())
    for _ in range(30):
        offsets = spots[largest, None] - spots[largest]
        distances = _lengths(offsets) + 1e-9
        overlaps = np.maximum((radii[:, None] + radii)[:, :, None] - distances, 0)
        spots[largest] += (offsets * overlaps / distances).sum(axis=1) / 3
    return spots.clip(-0.03, 1.03).round(3)


def _lengths(vectors: np.ndarray) -> np.ndarray:
    return np.linalg.norm(vectors, axis=-1, keepdims=True)
