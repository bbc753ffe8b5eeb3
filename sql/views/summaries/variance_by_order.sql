create or replace view variance_by_order as
select
    landscapes.landscape_id,
    landscapes.dataset,
    landscapes.model,
    stored_orders.* exclude (landscape_id)
from stored_orders
inner join landscapes on stored_orders.landscape_id = landscapes.landscape_id;

comment on view variance_by_order is 'One row per landscape and interaction order.';
comment on column variance_by_order.landscape_id is 'Number of the landscape in this file.';
comment on column variance_by_order.dataset is 'Name of the dataset.';
comment on column variance_by_order.model is
'Label of the model and its protocol, such as knn or knn-scaled.';
comment on column variance_by_order.interaction_order is
'Features that act together: 1 is additive, 2 pairwise.';
comment on column variance_by_order.variance_share is
'Share of the fitness variance in Walsh terms of this order.';
