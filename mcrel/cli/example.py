"""`mcrel example`"""

from pathlib import Path

import click

from mcrel.cli import options
from mcrel.core.errors import InputError
from mcrel.core.faults import is_folder, listing

_PACKAGE = Path(__file__).parent.parent


def shipped() -> dict[str, Path]:
    """A wheel holds the folder runs/ as mcrel/examples. A checkout has it beside the package."""
    folder = _PACKAGE / "examples" if is_folder(_PACKAGE / "examples") else _PACKAGE.parent / "runs"
    return {path.stem: path for pattern in ("*.toml", "*.sh") for path in listing(folder, pattern)}


@click.command()
@click.argument("name", required=False)
@options.overwrite
def example(name: str | None, overwrite: bool) -> None:
    """List the shipped run cards, or write NAME.toml here."""
    from mcrel.store.atomic import check_writable, replacing

    examples = shipped()
    if name is None:
        for listed, path in examples.items():
            lines = path.read_text(encoding="utf-8").splitlines()
            title = next((line[2:] for line in lines if line.startswith("# ")), "")
            click.echo(f"{listed:<{max(map(len, examples))}}  {title}")
        return
    if (source := examples.get(Path(name).stem)) is None:
        raise InputError(f"there is no example {name!r}; there are {', '.join(examples)}")
    check_writable(Path(source.name), overwrite=overwrite)
    with replacing(Path(source.name)) as target:
        target.write(source.read_bytes())
    click.echo(
        f"Wrote {source.name}" + f"; run it with: mcrel run {source.name}" * (source.suffix == ".toml")
    )
