-- Landscapes of up to K features, and fold scores.

alter table landscapes add column n_best_kept integer;
comment on column landscapes.n_best_kept is
'Subsets stored of each size, where there are too many to store; null if all are.';
alter table landscapes add column positive varchar;
comment on column landscapes.positive is 'The class that counts as positive, if one does.';
alter table landscapes add column decisions varchar[];
comment on column landscapes.decisions is 'What the defaults decided, a sentence each.';
comment on column landscapes.n_subsets is
'Feasible subsets of up to max_features; the empty one counts if kept has features.';
comment on column landscapes.best_mask is
'The smallest subset of best fitness, then the lowest mask; null past 63 features.';
comment on column landscapes.finished is 'Whether every subset is scored.';
comment on table chunks is 'One row per range of ranks scored: the ledger that a run resumes from.';
comment on column chunks.first_mask is 'Lowest rank of the range; if complete, that is a mask.';
comment on column chunks.last_mask is 'Highest rank of the range; if complete, that is a mask.';
comment on column datasets.source is
'Where it came from: file, bundled, openml, frame, dataset, import or paper.';
comment on table fitness is 'One row per scored subset of a complete landscape.';

create table bounded_fitness (
    landscape_id integer not null,
    rank bigint not null,
    mask bigint,
    bits integer[],
    fitness double not null
);
comment on table bounded_fitness is 'One row per stored subset of a landscape with max_features.';
comment on column bounded_fitness.landscape_id is 'Number of the landscape in this file.';
comment on column bounded_fitness.rank is
'Its place by size and then by mask, the empty subset being 0. With no size left out, its mask.';
comment on column bounded_fitness.mask is
'The subset: bit i is set if feature i is in it. Null past 63 features.';
comment on column bounded_fitness.bits is
'Past 63 features, the places of its features in feature_names, from 0.';
comment on column bounded_fitness.fitness is
'The subset''s mean cross-validated score. Higher is better.';

create table stored_fold_scores (
    landscape_id integer not null,
    rank bigint not null,
    n_bits integer not null,
    fitness double,
    scores double[] not null
);
comment on table stored_fold_scores is
'One row per subset of a landscape of up to 65,536, and otherwise for the best 1,000 of each size.';
comment on column stored_fold_scores.landscape_id is 'Number of the landscape in this file.';
comment on column stored_fold_scores.rank is 'The subset''s rank; if complete, that is its mask.';
comment on column stored_fold_scores.n_bits is 'Features in the subset, kept ones not counted.';
comment on column stored_fold_scores.fitness is
'Its fitness, to tell the best by; null for the best subset of a file of format 1.';
comment on column stored_fold_scores.scores is 'Its score on each fold, averaged over runs.';

insert into stored_fold_scores (landscape_id, rank, n_bits, scores)
select
    landscape_id,
    best_mask,
    bit_count(best_mask) as n_bits,
    best_fold_scores
from landscapes
where best_fold_scores is not null;

create table stored_bins (
    landscape_id integer not null,
    n_bits integer not null,
    bin integer not null,
    n_subsets bigint not null
);
comment on table stored_bins is 'One row per bounded landscape, size and occupied bin of fitness.';
comment on column stored_bins.landscape_id is 'Number of the landscape in this file.';
comment on column stored_bins.n_bits is 'Features in the subsets, kept ones not counted.';
comment on column stored_bins.bin is 'Their fitness in thousandths of score_unit, rounded down.';
comment on column stored_bins.n_subsets is 'Subsets of this size in this bin, stored or not.';

create table stored_feature_bests (
    landscape_id integer not null,
    bit integer not null,
    best_with double,
    best_without double
);
comment on table stored_feature_bests is 'One row per bounded landscape and feature.';
comment on column stored_feature_bests.landscape_id is 'Number of the landscape in this file.';
comment on column stored_feature_bests.bit is 'The feature''s place in feature_names, from 0.';
comment on column stored_feature_bests.best_with is 'Best fitness of a subset that has it.';
comment on column stored_feature_bests.best_without is 'Best fitness of a subset that lacks it.';

alter table stored_sizes alter column mean_fitness drop not null;
alter table stored_sizes alter column best_mask drop not null;
alter table stored_sizes add column best_bits integer[];
comment on column stored_sizes.best_bits is
'Past 63 features, the places of that subset''s features in feature_names, from 0.';
alter table stored_runs alter column final_mask drop not null;
comment on column stored_reshuffles.winner_rank is
'1 plus the subsets that beat it under them; where only the best are kept, of those.';
