-- The datasets that anything chosen belongs to, the narrowest first.
select *
from datasets
where
    dataset in (
        select chosen.dataset from chosen
        union all
        select chosen_selections.dataset from chosen_selections
        union all
        select chosen_samples.dataset from chosen_samples
    )
order by n_columns, dataset;
