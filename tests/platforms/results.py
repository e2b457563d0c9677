"""Compare two result folders."""

import pandas as pd


def assert_same_tables(one, other):
    names = [sorted(each.parent.name for each in f.glob("*/_SUCCESS")) for f in (one, other)]
    assert names[0] == names[1] != []
    for name in names[0]:
        tables = [pd.read_parquet(folder / name) for folder in (one, other)]
        if "metric" in tables[0]:
            tables = [table[~table["metric"].str.contains("second")] for table in tables]
        tables = [table.drop(columns="seconds", errors="ignore") for table in tables]
        tables = [table.apply(without_zone) for table in tables]
        keys = [c for c in tables[0] if tables[0][c].dtype.kind != "f"]
        ordered = [
            t.sort_values(keys, key=lambda c: c.astype(str), ignore_index=True) for t in tables
        ]
        pd.testing.assert_frame_equal(*ordered, rtol=1e-4, atol=1e-5, obj=name)


def without_zone(column):
    """Spark stores a time as INT96, which pandas reads as UTC without saying so."""
    is_time = column.dtype.kind == "M"
    return pd.to_datetime(column, utc=True).dt.as_unit("us") if is_time else column
