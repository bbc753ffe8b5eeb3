-- The share of targets reached, by evaluations. Each landscape and budget gets a panel.
select
    chosen.title || coalesce(', budget ' || curves.budget, '') as panel,
    chosen.scoring,
    curves.*
from chosen
inner join search_ecdf as curves on chosen.landscape_id = curves.landscape_id
order by chosen.place, curves.budget nulls first, curves.algorithm, curves.evaluations;
