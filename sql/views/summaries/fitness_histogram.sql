create or replace view fitness_histogram as
select
    landscapes.landscape_id,
    landscapes.dataset,
    landscapes.model,
    stored_histograms.* exclude (landscape_id)
from stored_histograms
inner join landscapes on stored_histograms.landscape_id = landscapes.landscape_id;

comment on view fitness_histogram is
'One row per landscape and occupied bin, of 40 that span its fitness.';
comment on column fitness_histogram.landscape_id is 'Number of the landscape in this file.';
comment on column fitness_histogram.dataset is 'Name of the dataset.';
comment on column fitness_histogram.model is
'Label of the model and its protocol, such as knn or knn-scaled.';
comment on column fitness_histogram.low is 'Lower end of the bin.';
comment on column fitness_histogram.high is 'Upper end of the bin.';
comment on column fitness_histogram.n_subsets is 'Subsets whose fitness is in the bin.';
