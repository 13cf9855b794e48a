"""Users' files, as people save them. Readers never print; each problem is one `InputError` line."""

from mcrel.readers.arrays import read_array
from mcrel.readers.images import read_images
from mcrel.readers.options import TableOptions
from mcrel.readers.samples import Sample, read_count_table, read_counts, read_labels, read_words
from mcrel.readers.spikes import Recording, read_epochs, read_positions, read_spikes
from mcrel.readers.spin_files import read_binary, read_edges, read_terms
from mcrel.readers.table import Table, read_table
from mcrel.readers.variables import read_points, read_variables

__all__ = [
    "Recording",
    "Sample",
    "Table",
    "TableOptions",
    "read_array",
    "read_binary",
    "read_count_table",
    "read_counts",
    "read_edges",
    "read_epochs",
    "read_images",
    "read_labels",
    "read_points",
    "read_positions",
    "read_spikes",
    "read_table",
    "read_terms",
    "read_variables",
    "read_words",
]
