"""Every measure, straight from its definition. `fitness` maps feasible masks to scores."""

import math
from collections import Counter
from itertools import combinations

import networkx as nx
import numpy as np
from scipy import stats


def neighbors(fitness, n, mask):
    return [mask ^ 2**bit for bit in range(n) if mask ^ 2**bit in fitness]


def correlation(method, a, b):
    return float(method(a, b)[0]) if len(set(a)) > 1 and len(set(b)) > 1 else None


def plateaus(fitness, n):
    graph = nx.empty_graph(fitness)
    graph.add_edges_from(
        (a, b) for a in fitness for b in neighbors(fitness, n, a) if fitness[a] == fitness[b]
    )
    return {mask: frozenset(part) for part in nx.connected_components(graph) for mask in part}


def climb(fitness, n, plateau, mask):
    """Return the local optimum's id and the number of improving moves to it."""
    for members in ([mask], plateau[mask]):
        fitter = [
            b for a in members for b in neighbors(fitness, n, a) if fitness[b] > fitness[mask]
        ]
        if fitter:
            end, length = climb(fitness, n, plateau, max(sorted(fitter), key=fitness.get))
            return end, length + 1
    return min(plateau[mask]), 0


def escape_edges(fitness, n, plateau, basin):
    edges = {}
    for optimum in set(basin.values()):
        kicked = [m ^ 2**a ^ 2**b for m in plateau[optimum] for a, b in combinations(range(n), 2)]
        ends = Counter(basin[mask] for mask in kicked if mask in fitness)
        edges |= {(optimum, end): count / ends.total() for end, count in ends.items()}
    return edges


def compressed(fitness, optima, edges):
    """Return the CM-LON, and each sink's funnel."""
    level = nx.empty_graph(optima)
    level.add_edges_from((a, b) for a, b in edges if fitness[a] == fitness[b])
    node = {optimum: min(part) for part in nx.connected_components(level) for optimum in part}
    weights = Counter()
    for (a, b), weight in edges.items():
        if fitness[b] >= fitness[a]:
            weights[node[a], node[b]] += weight
    graph = nx.empty_graph(set(node.values()), nx.DiGraph)
    graph.add_edges_from(pair for pair in weights if pair[0] != pair[1])
    sinks = [each for each in graph if not graph.out_degree(each)]
    return node, dict(weights), {sink: nx.ancestors(graph, sink) | {sink} for sink in sinks}


def epistasis(fitness, n):
    kinds = Counter()
    for a, b in combinations([2**bit for bit in range(n)], 2):
        for mask in fitness:
            if not mask & (a | b):
                f = [fitness[mask | extra] for extra in (0, a, b, a | b)]
                products = (f[1] - f[0]) * (f[3] - f[2]), (f[2] - f[0]) * (f[3] - f[1])
                if all(products):
                    kinds[sum(product < 0 for product in products)] += 1
    return [kinds[count] / kinds.total() if kinds else None for count in (1, 2)]


def roughness_to_slope(fitness, n):
    design = np.array([[1, *(mask >> bit & 1 for bit in range(n))] for mask in fitness])
    scores = np.array(list(fitness.values()))
    weights, _, rank, _ = np.linalg.lstsq(design, scores)
    slope = np.abs(weights[1:]).mean()
    if rank <= n or slope < 1e-10:
        return None
    return math.sqrt(np.mean((scores - design @ weights) ** 2)) / slope


def shapley(value, n, bit):
    return sum(
        (value[mask | 2**bit] - value[mask]) / (n * math.comb(n - 1, mask.bit_count()))
        for mask in value
        if not mask >> bit & 1
    )


def analysis(fitness, n):
    """Return the summary's measures, then plateaus, basins, LON, CM-LON and funnels."""
    plateau = plateaus(fitness, n)
    climbs = {mask: climb(fitness, n, plateau, mask) for mask in fitness}
    basin = {mask: end for mask, (end, _) in climbs.items()}
    sizes = Counter(basin.values())
    best = max(fitness.values())
    summits = [mask for mask in fitness if fitness[mask] == best]
    peaks = [optimum for optimum in sizes if fitness[optimum] == best]
    edges = escape_edges(fitness, n, plateau, basin)
    node, cm_edges, funnels = compressed(fitness, sizes, edges)
    pairs = [(a, b) for a in fitness for b in neighbors(fitness, n, a)]
    here, there = ([fitness[pair[side]] for pair in pairs] for side in (0, 1))
    distance = [min((mask ^ summit).bit_count() for summit in summits) for mask in fitness]
    uphill = nx.empty_graph(fitness, nx.DiGraph)
    uphill.add_edges_from((a, b) for a, b in pairs if fitness[b] > fitness[a])
    accessible = set(summits).union(*(nx.ancestors(uphill, summit) for summit in summits))
    largest = max(sizes, key=lambda optimum: (sizes[optimum], fitness[optimum]))
    ties = [[fitness[a] == fitness[b] for b in neighbors(fitness, n, a)] for a in fitness]

    def feature_share(optima):
        return np.mean([np.mean([m.bit_count() / n for m in plateau[each]]) for each in optima])

    measures = {
        "best_fitness": best,
        "n_best_subsets": len(summits),
        "n_global_optima": len(peaks),
        "n_local_optima": len(sizes),
        "mean_plateau_size": np.mean([len(plateau[optimum]) for optimum in sizes]),
        "neutrality": np.mean([np.mean(each) for each in ties]) if pairs else None,
        "ruggedness": correlation(stats.spearmanr, here, there),
        "autocorrelation": correlation(stats.pearsonr, here, there),
        "fdc": correlation(stats.pearsonr, list(fitness.values()), distance),
        "global_basin_share": sum(sizes[peak] for peak in peaks) / len(fitness),
        "global_strength": (
            sum(w for (_, b), w in edges.items() if b in peaks) / sum(edges.values())
            if edges
            else None
        ),
        "n_lon_edges": len(edges),
        "compression_rate": 1 - len(set(node.values())) / len(sizes),
        "n_funnels": len(funnels),
        "largest_basin_rank": 1 + sum(fitness[optimum] > fitness[largest] for optimum in sizes),
        "local_feature_share": feature_share(sizes),
        "global_feature_share": feature_share(peaks),
        "roughness_to_slope": roughness_to_slope(fitness, n),
        **dict(
            zip(["sign_epistasis", "reciprocal_sign_epistasis"], epistasis(fitness, n), strict=True)
        ),
        "accessible_share": len(accessible) / len(fitness),
        "mean_climb_length": np.mean([length for _, length in climbs.values()]),
        "max_climb_length": max(length for _, length in climbs.values()),
        "basin_fitness_correlation": correlation(
            stats.spearmanr, list(sizes.values()), [fitness[optimum] for optimum in sizes]
        ),
    }
    ids = {mask: min(members) for mask, members in plateau.items()}
    return measures, ids, basin, edges, cm_edges, funnels
