create or replace view variance_by_order as
select
    landscapes.landscape_id,
    landscapes.dataset,
    landscapes.model,
    stored_orders.* exclude (landscape_id)
from stored_orders
inner join landscapes on stored_orders.landscape_id = landscapes.landscape_id;

comment on view variance_by_order is 'One row per landscape and interaction order.';
