"""Users' files, as people save them. Readers never print; each problem is one `InputError` line."""

from mcrel.readers.arrays import read_array
from mcrel.readers.options import TableOptions
from mcrel.readers.samples import Sample, read_counts, read_labels
from mcrel.readers.table import Table, read_table

__all__ = ["Sample", "Table", "TableOptions", "read_array", "read_counts", "read_labels", "read_table"]
