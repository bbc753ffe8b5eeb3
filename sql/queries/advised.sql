-- The recommendations for the datasets and scores of some landscapes; those with an estimate first.
select recommendations.*
from recommendations
semi join landscapes
    on
        recommendations.dataset = landscapes.dataset
        and recommendations.scoring = landscapes.scoring
        and list_contains(?, landscapes.landscape_id)
order by recommendations.dataset, recommendations.expected_score is null, recommendations.scoring;
