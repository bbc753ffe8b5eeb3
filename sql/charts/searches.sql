-- Each search's success, beside the measures of its landscape. `chance` is exact where it can be.
select
    searches.*,
    searches.algorithm || coalesce(', budget ' || searches.budget, '') as search,
    coalesce(searches.success_probability, searches.success_rate) as chance,
    measures.fdc,
    measures.neutrality,
    measures.ruggedness,
    measures.global_basin_share
from chosen
inner join search_summary as searches on chosen.landscape_id = searches.landscape_id
left join stored_measures as measures on chosen.landscape_id = measures.landscape_id
order by chosen.place, searches.algorithm, searches.budget nulls first;
