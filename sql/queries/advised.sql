-- The recommendations for the datasets and scores of some landscapes; those with an estimate first.
select recommendations.*
from recommendations
where
    exists (
        select 1 from landscapes
        where
            recommendations.dataset = landscapes.dataset
            and recommendations.scoring = landscapes.scoring
            and list_contains($1, landscapes.landscape_id)
    )
order by recommendations.dataset, recommendations.expected_score is null, recommendations.scoring;
