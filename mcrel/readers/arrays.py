"""A file of numbers as an array."""

from typing import Any

from mcrel.core.errors import InputError, naming_its_file
from mcrel.readers import doubts
from mcrel.readers.binary import dense, load_array
from mcrel.readers.files import ARRAYS, TABLES, UserFile, recognised
from mcrel.readers.options import DETECT, FORMATS, TableOptions
from mcrel.readers.table import table_of
from mcrel.readers.text import FilePath


@naming_its_file
def read_array(path: FilePath, options: TableOptions = DETECT) -> tuple[Any, str]:
    """The numbers of a file, such as a matrix of couplings.

    Parameters
    ----------
    path
        A table, a workbook, JSON, or a file of NumPy, SciPy, MATLAB or Matrix Market.
    options
        What is not to be detected.

    Returns
    -------
    tuple
        The array, which is sparse if the file is, and a line that says how it was read.

    Examples
    --------
    >>> from pathlib import Path
    >>> _ = Path("matrix.csv").write_text("0,1.5\\n1.5,0")
    >>> read_array("matrix.csv")[0]
    array([[0. , 1.5],
           [1.5, 0. ]])
    """
    return numbers_in(recognised(path, options, "numbers", TABLES), may_be_sparse=True)


def numbers_in(file: UserFile, *, may_be_sparse: bool = False) -> tuple[Any, str]:
    if file.format not in ARRAYS:
        table = table_of(file)
        table.refuse_text()
        numbers = table.numbers()
        doubts.of_last_row(file, table, numbers)
        return numbers, table.description
    file.options.check_unused(FORMATS[file.format], but=("variable", "transpose"))
    array, description = load_array(file)
    if array.dtype.kind not in "biuf":
        raise InputError("this is not one array of real numbers")
    array = array if may_be_sparse else dense(array)
    return (array.T, f"{description}, transposed") if file.options.transpose else (array, description)
