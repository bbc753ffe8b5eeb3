-- What each feature is worth.
select
    chosen.panel,
    chosen.title,
    chosen.scoring,
    feature_effects.*
from chosen
inner join feature_effects on chosen.landscape_id = feature_effects.landscape_id
order by chosen.place, feature_effects.bit;
