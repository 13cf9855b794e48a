"""`mcrel show`"""

from pathlib import Path

import click

from mcrel.cli import options


@click.command()
@options.file
@options.as_json
def show(file: Path, as_json: bool) -> None:
    """Say what a result holds, how it was made, and its summary."""
    from mcrel import results, studies
    from mcrel.cli.printing import plain, print_json, print_report

    tree = results.load(file, draws=False)
    attributes = {str(name): value for name, value in tree.attrs.items()}
    report = studies.report_of(tree, brief=False)
    inputs = tree["inputs"].attrs if "inputs" in tree.children else {}
    if as_json:
        groups = {
            name: {
                "sizes": dict(node.sizes),
                "variables": {str(key): value.dims for key, value in node.data_vars.items()},
            }
            for name, node in tree.children.items()
        }
        summary = plain(studies.with_unknowns(tree, "summary"))
        remarks = {"findings": report.findings, "warnings": inputs.get("warnings", "").splitlines()}
        print_json(attributes | {"groups": groups, "summary": summary} | remarks)
        return

    click.echo(f"{file}: {attributes['kind']}, {studies.progress_in_words(attributes)}")
    versions = [f"{name[:-8]} {value}" for name, value in attributes.items() if name.endswith("_version")]
    click.echo(f"Written {attributes['written']} with {', '.join(versions)}")
    if "compute_seconds" in attributes:
        click.echo(f"Computed for {attributes['compute_seconds']:,.1f} s in all")
    click.echo("\nGroups")
    for name, node in tree.children.items():
        sizes = ", ".join(f"{dimension}: {size}" for dimension, size in node.sizes.items())
        if node.data_vars:
            click.echo(f"  /{name}{f' ({sizes})' if sizes else ''}: {', '.join(map(str, node.data_vars))}")
    if "left_out" in attributes:
        click.echo(f"  {attributes['left_out']}")
    for title, text in (
        ("Card", attributes.get("card")),
        ("Command", attributes.get("command")),
        ("Read", inputs.get("read")),
        ("Warnings", inputs.get("warnings")),
    ):
        if text:
            click.echo("\n".join([f"\n{title}", *(f"  {line}" for line in text.strip().splitlines())]))
    click.echo()
    print_report(report)
