-- One row per network: the nodes and edges to draw, and how many there are in all. $1 is the kind:
-- lon, cm-lon or sampled-lon. A network is whole unless it has over $2 nodes or $3 edges, or all
-- together have over $4 edges; then the largest are cut to one size. A cut keeps the best nodes
-- (up to a fifth of its room), then those of the largest basins, and each one's strongest edges.
with networks as materialized (
    select
        landscape_id as network_id,
        dataset,
        model,
        title,
        scoring,
        place
    from chosen
    where $1 <> 'sampled-lon'
    union all
    select
        sample_id as network_id,
        dataset,
        model,
        title,
        scoring,
        sample_id as place
    from chosen_samples
    where $1 = 'sampled-lon'
),

all_nodes as (
    select
        landscape_id as network_id,
        optimum_id as id,
        fitness,
        basin_size as size,
        plateau_size,
        is_global,
        features
    from local_optima
    where $1 = 'lon'
    union all
    select
        landscape_id as network_id,
        cm_node_id as id,
        fitness,
        sum(basin_size)::bigint as size,
        sum(plateau_size)::bigint as plateau_size,
        is_global,
        arg_min(features, optimum_id) as features
    from local_optima
    where $1 = 'cm-lon'
    group by all
    union all
    select
        sample_id as network_id,
        optimum_id as id,
        fitness,
        hits as size,
        null as plateau_size,
        fitness = max(fitness) over (partition by sample_id) as is_global,
        features
    from stored_sampled_optima
    where $1 = 'sampled-lon'
),

all_edges as (
    select
        landscape_id as network_id,
        source,
        target,
        weight
    from stored_edges
    where $1 = 'lon'
    union all
    select
        landscape_id as network_id,
        source,
        target,
        weight
    from cm_lon_edges
    where $1 = 'cm-lon'
    union all
    select
        sample_id as network_id,
        source,
        target,
        weight
    from stored_sampled_edges
    where $1 = 'sampled-lon'
),

ranked_nodes as (
    select
        all_nodes.*,
        count(*) over (partition by all_nodes.network_id) as n_nodes,
        row_number() over (
            partition by all_nodes.network_id, all_nodes.is_global
            order by all_nodes.size desc, all_nodes.id asc
        ) as size_rank
    from all_nodes
    inner join networks on all_nodes.network_id = networks.network_id
),

nodes as materialized (
    select *
    from ranked_nodes
    qualify row_number() over (
        partition by network_id
        order by is_global and size_rank <= ceil($2 / 5) desc, size desc, id asc
    ) <= $2
),

escapes as materialized (
    select all_edges.*
    from all_edges
    inner join networks on all_edges.network_id = networks.network_id
    where all_edges.source <> all_edges.target
),

ranked_edges as materialized (
    select
        escapes.*,
        row_number() over (
            partition by escapes.network_id, escapes.source
            order by escapes.weight desc, escapes.target asc
        ) as weight_rank
    from escapes
    inner join nodes as a on escapes.network_id = a.network_id and escapes.source = a.id
    inner join nodes as b on escapes.network_id = b.network_id and escapes.target = b.id
),

-- What each network and all larger ones could have, if the smaller ones were whole.
shares as (
    select
        ($4 - sum(count(*)) over smallest_first + count(*))
        // (count(*) over () - row_number() over smallest_first + 1) as n_edges
    from ranked_edges
    group by network_id
    window smallest_first as (order by count(*), network_id)
),

edges as (
    select *
    from ranked_edges
    qualify row_number() over (
        partition by network_id order by weight_rank asc, weight desc, source asc
    ) <= least($3, (select max(shares.n_edges) from shares))
),

node_lists as (
    select
        network_id,
        any_value(n_nodes) as n_nodes,
        list({
            'id': id,
            'fitness': fitness,
            'size': size,
            'plateau_size': plateau_size,
            'is_global': is_global,
            'features': array_to_string(features, ', ')
        } order by id) as nodes
    from nodes
    group by network_id
),

edge_lists as (
    select
        network_id,
        list(source order by source, target) as sources,
        list(target order by source, target) as targets,
        list(round(weight, 4) order by source, target) as weights
    from edges
    group by network_id
),

edge_counts as (
    select
        network_id,
        count(*) as n_edges
    from escapes
    group by network_id
)

select
    networks.*,
    node_lists.nodes,
    node_lists.n_nodes,
    coalesce(edge_lists.sources, []) as sources,
    coalesce(edge_lists.targets, []) as targets,
    coalesce(edge_lists.weights, []) as weights,
    coalesce(edge_counts.n_edges, 0) as n_edges
from networks
inner join node_lists on networks.network_id = node_lists.network_id
left join edge_lists on networks.network_id = edge_lists.network_id
left join edge_counts on networks.network_id = edge_counts.network_id
order by networks.place;
