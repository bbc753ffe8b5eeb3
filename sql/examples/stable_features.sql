-- Which features of the wide datasets did most folds choose?
select
    dataset,
    method,
    feature,
    frequency
from selection_frequency
where frequency > 0.5
order by dataset asc, method asc, frequency desc;
