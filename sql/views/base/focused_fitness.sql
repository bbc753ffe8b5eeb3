-- DuckDB pushes no filter into a recursive view, so the live views take theirs from a variable:
-- set variable landscape_id = 7;
create or replace view focused_fitness as
select
    landscape_id,
    mask,
    fitness
from fitness
where getvariable('landscape_id') is null or landscape_id = getvariable('landscape_id');

comment on view focused_fitness is 'One row per subset that the live views work on.';
comment on column focused_fitness.landscape_id is 'Number of the landscape in this file.';
comment on column focused_fitness.mask is 'The subset: bit i is set if feature i is in it.';
comment on column focused_fitness.fitness is
'The subset''s mean cross-validated score. Higher is better.';
