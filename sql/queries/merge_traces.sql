-- Copy the traces of the other file's landscape $1 to $2, for the searches that $2 does not have.
insert into stored_search_traces by name
select theirs.* replace ($2 as landscape_id)
from other.stored_search_traces as theirs
where theirs.landscape_id = $1 and not exists (
    select 1 from stored_searches as ours
    where
        ours.landscape_id = $2
        and ours.algorithm = theirs.algorithm
        and ours.budget is not distinct from theirs.budget
);
