"""Public files, as their authors saved them."""

import numpy as np
import pandas as pd
import pytest

from fsl_duck.data.options import ReadOptions
from fsl_duck.data.sources import read_source
from fsl_duck.errors import FslDuckError

# What a file needs beyond its target, and the words of the error that ask for it.
NEEDS = {
    "weka_FilterTest.arff": (
        {"drop": ("StringAtt1", "DateAtt1")},
        "--drop StringAtt1 --drop DateAtt1",
    ),
    "breast-cancer-wisconsin.data": ({"drop": ("#1",)}, "--drop '#1'"),
    "ecoli.data": ({"drop": ("#1",)}, "--drop '#1'"),
    "iris_r_rownames.csv": ({"drop": ("#1",)}, "--drop '#1'"),
    "iris_semicolon_preamble.csv": ({"missing": ("No_data",)}, "--missing No_data"),
    "dlbcl_genes_in_rows.txt": ({"transpose": True}, "--transpose"),
}
UNLABELLED = {"iris_japanese.csv": 1}


def test_files_read_as_expected(shared):
    folder = shared / "data" / "files"
    for file in pd.read_csv(folder / "expected.tsv", sep="\t").itertuples():
        needs, advice = NEEDS.get(file.file, ({}, ""))
        if needs:
            target = None if "transpose" in needs else file.target
            with pytest.raises(FslDuckError, match=advice):
                read_source(folder / file.file, ReadOptions(target=target))
        table = read_source(folder / file.file, ReadOptions(target=file.target, **needs)).table
        found = (
            table.n_rows + UNLABELLED.get(file.file, 0),
            len(table.names) + len(needs.get("drop", ())),
            len(table.classes),
        )
        assert found == (file.rows, file.features, file.classes), file.file


def test_uci_sets_equal_a_plain_reading(shared):
    import arff

    drops = {"zoo": ("animal",), "vowel": ("Train or Test",)}
    paths = sorted((shared / "data" / "uci").glob("*.arff"))
    assert len(paths) == 14
    for path in paths:
        drop = drops.get(path.stem, ())
        table = read_source(path, ReadOptions(drop=drop)).table
        plain = arff.loads(path.read_text())
        expected = pd.DataFrame(plain["data"], columns=[name for name, _ in plain["attributes"]])
        assert [*table.names, table.target] == expected.columns.drop(list(drop)).tolist()
        for name, values in zip(
            expected.columns.drop(list(drop)), [*table.values.T, table.y], strict=True
        ):
            column = expected[name]
            if column.dtype.kind not in "if":
                column = column.astype("category").cat.codes.replace(-1, np.nan)
            np.testing.assert_array_equal(values, column, err_msg=f"{path.stem} {name}")
