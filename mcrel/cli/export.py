"""`mcrel export`"""

import sys
from pathlib import Path

import click

from mcrel.cli import options
from mcrel.core.errors import InputError

_FORMULA_START = r"^(?=[=+\-@\t\r])"


@click.command()
@options.file
@click.option("-o", "--output", type=options.PATH, help="The CSV file.  [default: standard output]")
@click.option("--group", default="summary", show_default=True, help="Any group that `show` lists.")
@options.overwrite
def export(file: Path, output: Path | None, group: str, overwrite: bool) -> None:
    """Write the summary of a result, or another group, as CSV."""
    from mcrel import results, studies
    from mcrel.core import checks
    from mcrel.store.atomic import check_writable, replacing

    if output:
        if output.resolve() == file.resolve():
            raise InputError(f"{output} is the result itself; give the CSV another name")
        check_writable(output, overwrite=overwrite)
    group, tree = group.strip("/"), results.load(file, draws=False)
    if group not in tree.children:
        tree = results.load(file)
    dataset = studies.with_unknowns(tree, checks.choice("--group", group, list(tree.children)))
    if not dataset.variables.keys() - {"status"}:
        filled = [name for name, child in tree.children.items() if child.variables and name != group]
        raise InputError(f"the group {group} of {file} is empty; give --group one of {', '.join(filled)}")
    if not tree.attrs["complete"]:
        click.echo(f"{file}: {studies.progress_in_words(tree.attrs)}", err=True)

    # With an empty dimension there would be no row.
    dataset = dataset.drop_dims([name for name, size in dataset.sizes.items() if not size])
    texts = {name: text.astype(str) for name, text in dataset.variables.items() if text.dtype.kind == "S"}
    dataset = dataset.assign_coords(texts)
    if dataset.dims:
        widest = max(dataset.variables.values(), key=lambda variable: variable.ndim).dims
        frame = dataset.to_dataframe(list(dict.fromkeys([*widest, *dataset.dims]))).reset_index()
    else:
        frame = dataset.expand_dims("row").to_dataframe().reset_index(drop=True)
    for name in frame.select_dtypes(exclude=["number", "bool"]):
        # A leading apostrophe keeps a spreadsheet from running a label as a formula.
        frame[name] = frame[name].astype(object).replace(_FORMULA_START, "'", regex=True)
    if output is None:
        frame.to_csv(sys.stdout, index=False)
        return
    with replacing(output) as target:
        frame.to_csv(target, index=False, mode="wb")
