-- Pairs of features, in column order.
select
    chosen.title,
    pairs.*
from chosen
inner join feature_interactions as pairs on chosen.landscape_id = pairs.landscape_id
inner join landscapes on chosen.landscape_id = landscapes.landscape_id
order by
    chosen.place,
    list_position(landscapes.feature_names, pairs.feature_a),
    list_position(landscapes.feature_names, pairs.feature_b);
