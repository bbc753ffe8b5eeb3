-- One row per network: the nodes and edges worth drawing, and how many there are in all.
-- A drawing keeps the best nodes (up to a fifth of its room), then those of the largest basins,
-- and the three strongest edges out of each. $1 is the kind: lon, cm-lon or sampled-lon.
with networks as materialized (
    select
        landscape_id as network_id,
        dataset,
        model,
        title,
        place
    from chosen
    where $1 <> 'sampled-lon'
    union all
    select
        sample_id as network_id,
        dataset,
        model,
        title,
        sample_id as place
    from chosen_samples
    where $1 = 'sampled-lon'
),

room as (
    select if(count(*) = 1, 150, 60) as n_nodes from networks
),

all_nodes as (
    select
        landscape_id as network_id,
        optimum_id as id,
        fitness,
        basin_size as size,
        is_global,
        features
    from local_optima
    where $1 = 'lon'
    union all
    select
        landscape_id as network_id,
        cm_node_id as id,
        fitness,
        basin_size as size,
        is_global,
        features
    from cm_lon_nodes
    where $1 = 'cm-lon'
    union all
    select
        sample_id as network_id,
        optimum_id as id,
        fitness,
        hits as size,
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
    select ranked_nodes.*
    from ranked_nodes
    cross join room
    qualify row_number() over (
        partition by ranked_nodes.network_id
        order by
            ranked_nodes.is_global and ranked_nodes.size_rank <= room.n_nodes / 5 desc,
            ranked_nodes.size desc,
            ranked_nodes.id asc
    ) <= room.n_nodes
),

escapes as materialized (
    select all_edges.*
    from all_edges
    inner join networks on all_edges.network_id = networks.network_id
    where all_edges.source <> all_edges.target
),

edges as (
    select escapes.*
    from escapes
    inner join nodes as a on escapes.network_id = a.network_id and escapes.source = a.id
    inner join nodes as b on escapes.network_id = b.network_id and escapes.target = b.id
    qualify row_number() over (
        partition by escapes.network_id, escapes.source
        order by escapes.weight desc, escapes.target asc
    ) <= 3
),

node_lists as (
    select
        network_id,
        any_value(n_nodes) as n_nodes,
        list({
            'id': id,
            'fitness': fitness,
            'size': size,
            'is_global': is_global,
            'features': array_to_string(features, ', ')
        } order by id) as nodes
    from nodes
    group by network_id
),

edge_lists as (
    select
        network_id,
        list({
            'source': source, 'target': target, 'weight': round(weight, 6)
        } order by source, target) as edges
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
    count(*) over () = 1 as is_alone,
    node_lists.nodes,
    node_lists.n_nodes,
    coalesce(edge_lists.edges, []) as edges,
    coalesce(edge_counts.n_edges, 0) as n_edges
from networks
inner join node_lists on networks.network_id = node_lists.network_id
left join edge_lists on networks.network_id = edge_lists.network_id
left join edge_counts on networks.network_id = edge_counts.network_id
order by networks.place;
