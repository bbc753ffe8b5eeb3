-- What the chosen landscapes were scored with.
select distinct chunks.environment
from chunks
inner join chosen on chunks.landscape_id = chosen.landscape_id
order by chunks.environment;
