-- Correlations between pairs of chosen models.
select pairs.*
from model_correlation as pairs
inner join chosen as a on pairs.dataset = a.dataset and pairs.model_a = a.model
inner join chosen as b on pairs.dataset = b.dataset and pairs.model_b = b.model
where pairs.spearman is not null
order by a.place, b.place;
