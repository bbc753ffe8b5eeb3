-- The best score so far, by evaluations. Each landscape and budget gets a panel.
select
    chosen.title || coalesce(', budget ' || curves.budget, '') as panel,
    chosen.scoring,
    curves.*
from chosen
inner join search_anytime as curves on chosen.landscape_id = curves.landscape_id
order by chosen.place, curves.budget nulls first, curves.algorithm, curves.evaluations;
