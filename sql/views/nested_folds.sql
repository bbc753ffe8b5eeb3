create or replace view nested_folds as
select
    landscapes.landscape_id,
    landscapes.dataset,
    landscapes.model,
    stored_nested_folds.* exclude (landscape_id)
from stored_nested_folds
inner join landscapes on stored_nested_folds.landscape_id = landscapes.landscape_id;

comment on view nested_folds is 'One row per landscape and outer fold of its nested estimate.';
