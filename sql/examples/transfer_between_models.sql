-- If one model picks the subset, how much does another model lose by using it?
select
    picker.dataset,
    picker.model as picked_by,
    judge.model as used_by,
    summary.best_fitness - fitness.fitness as loss
from landscapes as picker
inner join landscapes as judge
    on picker.dataset = judge.dataset and picker.layout_digest = judge.layout_digest
inner join fitness on judge.landscape_id = fitness.landscape_id and picker.best_mask = fitness.mask
inner join landscape_summary as summary on judge.landscape_id = summary.landscape_id
where picker.landscape_id <> judge.landscape_id
order by loss desc;
