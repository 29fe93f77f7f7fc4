"""Reading Parquet and GeoParquet, with every column in its stored type."""

import json
from collections.abc import Iterator
from pathlib import Path

import pandas as pd
import pyarrow as pa

from hpnet.tables.cells import STRING
from hpnet.tables.geometry import metres_per_unit
from hpnet.tables.options import FileOptions
from hpnet.tables.origin import Origin


def read_parquet(path: Path, _: FileOptions, cells: int) -> Iterator[tuple[pd.DataFrame, int]]:
    """Yield the table in chunks of about `cells` cells, each with the file's row count."""
    import pyarrow.parquet as pq

    with pq.ParquetFile(path) as file:
        origin = Origin(geo=(file.schema_arrow.metadata or {}).get(b"geo", b"").decode())
        if origin.geo:
            geo = json.loads(origin.geo)
            system = geo["columns"].get(geo.get("primary_column"), {}).get("crs")
            origin.metres_per_unit = metres_per_unit(system) if system else None
        start = 1
        for batch in file.iter_batches(max(1, cells // len(file.schema))):
            chunk = batch.to_pandas(ignore_metadata=True, types_mapper=_exact)
            chunk.index = pd.RangeIndex(start, start + len(chunk))
            start += len(chunk)
            yield origin.attach(chunk), file.metadata.num_rows


def _exact(kind: pa.DataType) -> pd.api.extensions.ExtensionDtype | None:
    """Keep Arrow's type where NumPy's would lose data, as floats would round long identifiers."""
    if pa.types.is_string(kind) or pa.types.is_large_string(kind):
        return STRING
    usual = pa.types.is_floating, pa.types.is_timestamp, pa.types.is_dictionary, pa.types.is_null
    return None if any(test(kind) for test in usual) else pd.ArrowDtype(kind)
