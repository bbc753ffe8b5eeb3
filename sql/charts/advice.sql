-- The recommendations for the chosen datasets, whichever of their models are drawn.
select *
from recommendations
where dataset in (select chosen.dataset from chosen)
order by dataset, scoring;
