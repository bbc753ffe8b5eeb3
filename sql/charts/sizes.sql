-- The best subset of each size.
select
    chosen.panel,
    chosen.title,
    chosen.scoring,
    best_by_size.* replace (array_to_string(best_by_size.features, ', ') as features)
from chosen
inner join best_by_size on chosen.landscape_id = best_by_size.landscape_id
order by chosen.place, best_by_size.size;
