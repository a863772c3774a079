"""The user's columns that come with a root, as those of a Parquet file do."""

from collections.abc import Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from regionseek import sources
from regionseek.sources.source import HasColumns
from regionseek.store.column_writing import Values
from regionseek.store.file_table import NO_CONTENT
from regionseek.store.manifest import Root


def with_values(files: pa.Table, roots: Sequence[Root]) -> tuple[pa.Table, list[Values]]:
    """New rows of the file table, and their values.

    Rows whose values cannot be read just now lose their time, so that the next ingest comes back to them.
    """
    numbers, is_image = files["root"].to_numpy(), files["content_number"].to_numpy() != NO_CONTENT
    present, values, unread = set(numbers.tolist()), [], np.zeros(len(files), bool)
    for root in roots:
        if root.number in present and isinstance(source := sources.source_of(root), HasColumns):
            rows = np.flatnonzero((numbers == root.number) & is_image)
            try:
                table = source.columns(root, files["inode"].take(rows).to_numpy())
            except OSError:
                unread[rows] = True
            else:
                if len(rows) and table.num_columns:
                    values.append(Values(files["entry"].take(rows).to_numpy(), table))
    times = pc.if_else(unread, 0, files["mtime_ns"])
    return files.set_column(files.schema.get_field_index("mtime_ns"), "mtime_ns", times), values
