create table id_counters (
    owner varchar not null,
    last_id integer not null,
    n_rows bigint
);
comment on table id_counters is
'One row per table whose rows own others, so that no id is reused and no orphan stays.';
comment on column id_counters.owner is 'datasets, landscapes, selections or samples.';
comment on column id_counters.last_id is
'Highest id ever given out; 0 for datasets, which have names.';
comment on column id_counters.n_rows is
'Rows after the last write. If there are fewer, the next deletes what the others owned.';

insert into id_counters (owner, last_id, n_rows)
values
    ('datasets', 0, (select count(*) from datasets)),
    ('landscapes', (select coalesce(max(landscape_id), 0) from landscapes), null),
    ('selections', (select coalesce(max(selection_id), 0) from selections), null),
    ('samples', (select coalesce(max(sample_id), 0) from samples), null);
