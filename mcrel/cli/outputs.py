"""What the commands that analyse a file do with their result."""

import shlex
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

import click

from mcrel.core.errors import InputError, printable, warnings_attribute

if TYPE_CHECKING:
    import xarray as xr


@dataclass
class Outputs:
    """Paths are checked when it is made, before any work."""

    file: Path
    as_json: bool
    output: Path | None
    figure: Path | None
    overwrite: bool
    warnings: list[str]  # those of the command so far

    def __post_init__(self) -> None:
        from mcrel.figures.files import check_image_path
        from mcrel.store.atomic import check_writable

        self._read: list[str] = []
        if self.output:
            check_writable(self.output, overwrite=self.overwrite)
            self.figure = self.figure or self.output.with_suffix(".png")
            self.check_not_replacing(self.file, self.figure)
        if self.figure:
            check_image_path(self.figure, overwrite=self.overwrite)

    def check_not_replacing(self, *paths: Path) -> None:
        if self.output and self.output.resolve() in map(Path.resolve, paths):
            raise InputError(f"{self.output} cannot hold the result; give it another name that ends in .h5")

    def note(self, path: Path, description: str) -> None:
        self._read.append(printable(f"{path}: {description}"))
        click.echo(self._read[-1], err=True)

    def deliver(self, kind: str, summary: "xr.Dataset", **more: "xr.Dataset") -> None:
        import xarray as xr

        from mcrel import studies
        from mcrel.cli.printing import plain, print_json, print_report
        from mcrel.figures.files import save_figure
        from mcrel.store import hdf5

        command = printable(shlex.join(["mcrel", *click.get_current_context().obj]))
        inputs = xr.Dataset(attrs={"read": "\n".join(self._read), **warnings_attribute(self.warnings)})
        groups = {"summary": summary, **more, "inputs": inputs}
        tree = hdf5.as_tree({"kind": kind, "command": command}, groups)
        # Files first: printing ends the command if the reader of a pipe has gone.
        if self.output:
            hdf5.save(self.output, tree, overwrite=self.overwrite)
            click.echo(f"Result: {self.output}", err=True)
        if self.figure:
            save_figure(studies.figure_of(tree), self.figure)
            click.echo(f"Figure: {self.figure}", err=True)
        report = studies.report_of(tree, brief=True)
        if self.as_json:
            print_json(
                plain(summary)
                | {name: plain(group) for name, group in more.items()}
                | {"findings": report.findings, "warnings": self.warnings}
            )
        else:
            print_report(report)
