-- Each search's success, beside the measures of its landscape.
select
    searches.*,
    measures.fdc,
    measures.neutrality,
    measures.ruggedness,
    measures.global_basin_share
from chosen
inner join search_summary as searches on chosen.landscape_id = searches.landscape_id
inner join stored_measures as measures on chosen.landscape_id = measures.landscape_id
order by chosen.place, searches.algorithm;
