"""Writes tests/fixtures/pandas: one small frame, as pandas, pyarrow and Polars save it.

    python tests/oracles/pandas_files.py
"""

import datetime
import pathlib
import uuid

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq

folder = pathlib.Path(__file__).parent.parent / "fixtures" / "pandas"
folder.mkdir(exist_ok=True)
i = np.arange(13)
days = pd.to_datetime("2024-01-01") + pd.to_timedelta(i % 3, unit="D")
sizes = ["high", "mid", "low"]
frame = pd.DataFrame(
    {
        "y": np.round(np.sin(i * i), 2),
        "x": np.round(np.cos(i), 2),
        "day": days,
        "paris": days.tz_localize("Europe/Paris"),
        "size": pd.Categorical([sizes[k % 3] for k in i // 2], sizes[::-1], ordered=True),
        "flag": pd.Categorical(i % 4 == 0),
    }
)
# Filtering leaves an index that is no range, which pandas saves as a column.
frame = frame[i != 5]
frame.to_parquet(folder / "frame.parquet", row_group_size=5)
frame.to_csv(folder / "frame.csv", index=False)
pl.DataFrame({"size": pl.Series(list(frame["size"]), dtype=pl.Enum(sizes[::-1]))}).write_parquet(folder / "enum.parquet")

x, z = np.float16(np.cos(i)), np.float16(np.sin(2 * i))
typed = {
    "y": np.sin(i * i),
    "x": x,
    "z": z,
    "s": x + z,
    "id": pa.array([uuid.UUID(int=255 + k % 2).bytes for k in map(int, i)], pa.uuid()),
    "code": pa.array([[b"ab", b"\xff\x00"][k % 2] for k in i]),
    "until": pa.array([datetime.datetime(9999, 12, 31) if k % 2 else datetime.datetime(2020, 1, 1) for k in i]),
}
pq.write_table(pa.table(typed), folder / "typed.parquet", use_deprecated_int96_timestamps=True, store_schema=False)
pq.write_table(pa.table({"y": typed["y"], "x": np.cos(i)}), folder / "checked.parquet", write_page_checksum=True)
