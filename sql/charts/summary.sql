-- The measures of each landscape, beside the size of its table.
select
    chosen.panel,
    chosen.title,
    chosen.scoring,
    landscape_summary.*,
    datasets.n_rows::double as n_rows,
    datasets.n_classes::double as n_classes
from chosen
inner join landscape_summary on chosen.landscape_id = landscape_summary.landscape_id
inner join datasets on chosen.dataset = datasets.dataset
order by chosen.place;
