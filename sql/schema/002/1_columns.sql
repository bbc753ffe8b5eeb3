alter table datasets add column time_column varchar;
comment on column datasets.time_column is
'Column that orders the rows, so that folds test on later rows than they train on.';
alter table datasets add column weight_column varchar;
comment on column datasets.weight_column is 'Column that weighs the rows in fits and scores.';
comment on column dataset_cells.role is 'feature, target, group, time or weight.';

alter table landscapes add column max_features integer;
comment on column landscapes.max_features is
'Most features in a subset, kept ones not counted; null for a complete landscape.';
