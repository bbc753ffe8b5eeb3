create or replace view histogram_by_size as
select
    landscapes.landscape_id,
    landscapes.dataset,
    landscapes.model,
    (bins.n_bits + len(landscapes.kept))::integer as size,
    case
        when bins.bin = -32000 then '-inf'::double else bins.bin / 1000 * landscapes.score_unit
    end as low,
    case
        when bins.bin = 31999 then 'inf'::double else (bins.bin + 1) / 1000 * landscapes.score_unit
    end as high,
    bins.n_subsets
from stored_bins as bins
inner join landscapes on bins.landscape_id = landscapes.landscape_id;

comment on view histogram_by_size is
'One row per bounded landscape, size and occupied bin. It counts every subset, stored or not.';
comment on column histogram_by_size.landscape_id is 'Number of the landscape in this file.';
comment on column histogram_by_size.dataset is 'Name of the dataset.';
comment on column histogram_by_size.model is
'Label of the model and its protocol, such as knn or knn-scaled.';
comment on column histogram_by_size.size is 'Features in the subsets, kept ones included.';
comment on column histogram_by_size.low is 'Least fitness in the bin.';
comment on column histogram_by_size.high is 'The fitness at which the next bin starts.';
comment on column histogram_by_size.n_subsets is 'Subsets of this size in this bin.';
