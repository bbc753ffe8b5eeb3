-- Format version 1. Tables have no keys, because an index would triple the file's size; the
-- writers check for duplicates inside their transactions.
-- A column without a comment gets that of the first column of its name.

create table warehouse_info (
    format_version integer not null,
    views_digest varchar not null
);
comment on table warehouse_info is 'One row, which marks the file as an fsl-duck warehouse.';
comment on column warehouse_info.format_version is 'Version of the tables'' layout.';
comment on column warehouse_info.views_digest is
'Hash of the view definitions installed in this file.';

create table datasets (
    dataset varchar not null,
    digest varchar not null,
    source varchar not null,
    target varchar,
    task varchar,
    n_rows integer,
    n_columns integer not null,
    n_classes integer,
    group_column varchar,
    selected_from varchar,
    selected_by varchar
);
comment on table datasets is 'One row per dataset.';
comment on column datasets.dataset is 'Name of the dataset.';
comment on column datasets.digest is 'SHA-256 of everything that identifies the row''s subject.';
comment on column datasets.source is
'Where it came from: file, bundled, openml, frame, dataset or import.';
comment on column datasets.target is 'Column that models predict; null for imported scores.';
comment on column datasets.task is 'classification or regression.';
comment on column datasets.n_rows is 'Rows with a label.';
comment on column datasets.n_columns is 'Feature columns.';
comment on column datasets.n_classes is 'Classes; null for regression.';
comment on column datasets.group_column is 'Column whose rows stay on one side of every fold.';
comment on column datasets.selected_from is
'Dataset from which a selection on all rows picked these columns.';
comment on column datasets.selected_by is 'That selection''s request, as JSON.';

create table dataset_columns (
    dataset varchar not null,
    position integer not null,
    feature varchar not null,
    kind varchar,
    n_levels integer,
    n_missing integer
);
comment on table dataset_columns is 'One row per feature column of a dataset.';
comment on column dataset_columns.position is 'Place in the dataset''s column order, from 0.';
comment on column dataset_columns.feature is 'Name of the feature.';
comment on column dataset_columns.kind is 'numeric or nominal.';
comment on column dataset_columns.n_levels is 'Levels of a nominal column.';
comment on column dataset_columns.n_missing is 'Missing cells.';

create table dataset_cells (
    dataset varchar not null,
    position integer not null,
    role varchar not null,
    levels varchar[],
    cells double[] not null
);
comment on table dataset_cells is
'One row per column of a dataset: the raw data. Empty after --no-data.';
comment on column dataset_cells.role is 'feature, target or group.';
comment on column dataset_cells.levels is 'Sorted levels or classes; null for numbers.';
comment on column dataset_cells.cells is
'One value per row: a number, a place in levels from 0, or null if missing.';

create table splits (
    dataset varchar not null,
    folds_digest varchar not null,
    fold integer not null,
    train_rows integer[] not null,
    test_rows integer[] not null
);
comment on table splits is
'One row per fold of each way a dataset was split. Empty after --no-data.';
comment on column splits.folds_digest is 'Hash of the rows in each fold.';
comment on column splits.fold is 'Number of the fold, from 0.';
comment on column splits.train_rows is 'Rows that the model is fitted on, from 0.';
comment on column splits.test_rows is 'Rows that it is scored on, from 0.';
