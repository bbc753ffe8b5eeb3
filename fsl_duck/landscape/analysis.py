"""From fitness and plateaus to the rows of the analysis tables."""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from fsl_duck.landscape import network
from fsl_duck.landscape.attribution import attribute, roughness_to_slope
from fsl_duck.landscape.climbing import climb, count_accessible
from fsl_duck.landscape.epistasis import sign_epistasis
from fsl_duck.landscape.ranking import mid_ranks, rank_correlation


class Analysis(NamedTuple):
    """A landscape's measures, but for those that SQL computes, and the rows of its tables.

    The LON's edges come a frame at a time, since there can be a hundred for each subset.
    """

    measures: dict[str, Any]
    tables: dict[str, pd.DataFrame]
    edges: Iterator[pd.DataFrame]


def analyze_arrays(
    fitness: np.ndarray, plateau: np.ndarray, features: Sequence[str], empty_fitness: float
) -> Analysis:
    """Analyze fitness by mask, given each mask's plateau id."""
    n = len(features)
    masks = np.arange(int(np.isinf(fitness[0])), fitness.size, dtype=np.int32)
    optima, basin, climb_length = climb(fitness, plateau)
    members = masks[optima[basin[masks]] == plateau[masks]]
    height = fitness[optima]
    is_global = height == height.max()
    plateau_size = np.bincount(basin[members])
    basin_size = np.bincount(basin[masks])
    # How often each feature is in each optimum, over the subsets of its plateau.
    presence = np.empty((optima.size, n))
    for bit in range(n):
        presence[:, bit] = np.bincount(basin[members], members >> bit & 1) / plateau_size

    edges = network.escape_edges(members, basin, optima.size)
    strength = network.incoming_strength(edges)
    node = network.compress(edges, height)
    sinks, funnel_nodes, funnel_subsets = network.funnels(edges, height, node, basin_size)
    sign, reciprocal_sign = sign_epistasis(fitness)
    measures = {
        "best_fitness": height.max(),
        "n_best_subsets": plateau_size[is_global].sum(),
        "n_global_optima": is_global.sum(),
        "n_local_optima": optima.size,
        "mean_plateau_size": plateau_size.mean(),
        "global_basin_share": basin_size[is_global].sum() / masks.size,
        "global_strength": strength[is_global].sum() / strength.sum() if strength.any() else None,
        "n_lon_edges": edges.target.size,
        "compression_rate": 1 - np.unique(node).size / optima.size,
        "n_funnels": sinks.size,
        "largest_basin_rank": 1 + (height > height[basin_size == basin_size.max()].max()).sum(),
        "local_feature_share": presence.mean(),
        "global_feature_share": presence[is_global].mean(),
        "roughness_to_slope": roughness_to_slope(fitness),
        "sign_epistasis": sign,
        "reciprocal_sign_epistasis": reciprocal_sign,
        "accessible_share": count_accessible(fitness, n) / masks.size,
        "mean_climb_length": climb_length[masks].mean(),
        "max_climb_length": climb_length.max(),
        "basin_fitness_correlation": rank_correlation(mid_ranks(basin_size), mid_ranks(height)),
    }
    tables = {
        "stored_optima": {
            "optimum_id": optima,
            "fitness": height,
            "is_global": is_global,
            "plateau_size": plateau_size,
            "basin_size": basin_size,
            "incoming_strength": strength,
            "cm_node_id": optima[node],
        },
        "stored_basins": {"mask": masks, "optimum_id": optima[basin[masks]]},
        "stored_funnels": {
            "sink_id": optima[sinks],
            "fitness": height[sinks],
            "is_global": is_global[sinks],
            "n_nodes": funnel_nodes,
            "basin_share": funnel_subsets / masks.size,
        },
        **_explanations(fitness, features, empty_fitness, presence, is_global),
    }
    frames = {name: pd.DataFrame(columns, copy=False) for name, columns in tables.items()}
    return Analysis(measures, frames, _edge_rows(edges, optima, height))


def _edge_rows(
    edges: network.Edges, optima: np.ndarray, height: np.ndarray
) -> Iterator[pd.DataFrame]:
    for source, target, weight in edges.blocks():
        columns = {
            "source": optima[source],
            "target": optima[target],
            "weight": weight,
            "is_monotonic": height[target] >= height[source],
        }
        yield pd.DataFrame(columns, copy=False)


def _explanations(
    fitness: np.ndarray,
    features: Sequence[str],
    empty_fitness: float,
    presence: np.ndarray,
    is_global: np.ndarray,
) -> dict[str, dict[str, Any]]:
    found = attribute(fitness, empty_fitness)
    names = np.array(features, dtype=object)
    first, second = np.triu_indices(names.size, 1)
    return {
        "stored_effects": {
            "bit": np.arange(names.size),
            "feature": names,
            "shapley": found.shapley,
            "mean_effect": found.mean_effect,
            "never_matters": found.never_matters,
            "local_optimum_share": presence.mean(axis=0),
            "global_optimum_share": presence[is_global].mean(axis=0),
        },
        "stored_interactions": {
            "feature_a": names[first],
            "feature_b": names[second],
            "interaction": found.interaction,
        },
        "stored_orders": {
            "interaction_order": np.arange(1, names.size + 1),
            "variance_share": found.variance_share,
        },
    }
