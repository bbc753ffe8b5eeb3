-- Best scores beside their nested estimates.
select
    chosen.panel,
    chosen.title,
    chosen.scoring,
    honest_scores.*
from chosen
inner join honest_scores on chosen.landscape_id = honest_scores.landscape_id
where honest_scores.nested_score is not null
order by chosen.place;
