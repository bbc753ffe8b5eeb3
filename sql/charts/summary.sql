-- The measures of each landscape.
select
    chosen.panel,
    chosen.title,
    chosen.scoring,
    landscape_summary.*
from chosen
inner join landscape_summary on chosen.landscape_id = landscape_summary.landscape_id
order by chosen.place;
