"""The keys of a section that names a file."""

from mcrel.cards.sections import Section
from mcrel.readers import TableOptions


class FileSection(Section, kw_only=True):
    """A section that may name a table of the user's, with the overrides of `TableOptions`."""

    path: str | None = None
    header: bool | None = None
    delimiter: str | None = None
    columns: list[str | int] | None = None
    skip_rows: int | None = None
    encoding: str | None = None
    decimal: str | None = None
    quotes: bool | None = None
    format: str | None = None
    sheet: str | int | None = None
    variable: str | None = None
    transpose: bool | None = None
    skip_footer: int | None = None
    comment: str | None = None

    def table_options(self) -> TableOptions:
        return TableOptions(**{key: getattr(self, key) for key in FILE_KEYS if key != "path"})


FILE_KEYS = FileSection.__struct_fields__
