-- Variance by interaction order.
select
    chosen.panel,
    chosen.title,
    chosen.scoring,
    variance_by_order.*
from chosen
inner join variance_by_order on chosen.landscape_id = variance_by_order.landscape_id
where variance_by_order.variance_share is not null
order by chosen.place, variance_by_order.interaction_order;
