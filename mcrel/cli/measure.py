"""`mcrel measure`"""

from collections.abc import Callable
from functools import wraps
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

import click

from mcrel.cli import options
from mcrel.cli.outputs import Outputs
from mcrel.core.errors import InputError, naming

if TYPE_CHECKING:
    from mcrel.profile import Profile
from mcrel.readers.options import TableOptions

_KINDS = {
    "counts": "FILE says how often each state was seen.",
    "histogram": "FILE has rows of (k, m_k): m_k states were seen k times.",
    "words": "FILE is prose, and its words are the observations.",
    "characters": "FILE is prose, and its letters are the observations.",
}
_IMPLIED = {"histogram": "counts", "characters": "words"}


class SampleReader(NamedTuple):
    """`kind` names a reader."""

    kind: str
    groups: str | None
    ngrams: int | None

    def __call__(self, file: Path, reading: TableOptions, outputs: Outputs) -> "Profile":
        from mcrel import readers

        keywords = {"groups": self.groups} if self.kind == "labels" else {}
        profile, description = getattr(readers, f"read_{self.kind}")(file, reading, **keywords)
        if self.ngrams is not None:
            with naming(file):
                profile = profile.ngrams(self.ngrams)
            description += f"; {profile.n:,} overlapping runs of {self.ngrams}"
        outputs.note(file, description)
        return profile


def kind_of_sample(command: Callable[..., None]) -> Callable[..., None]:
    """Gives a command `read_sample` in place of the flags that say what a file holds."""

    @wraps(command)
    def gathered(groups: str | None, ngrams: int | None, **given: Any) -> None:
        flags = [name for name in _KINDS if given.pop(name) or (name == "words" and ngrams is not None)]
        kinds = [name for name in flags if name not in map(_IMPLIED.get, flags)]
        if len(kinds) > 1:
            raise InputError(
                f"give --{kinds[0]} or --{kinds[1]}, not both" + "; --ngrams is for prose" * bool(ngrams)
            )
        if kinds and groups is not None:
            raise InputError(
                f"--groups is for a table with one observation a row, and does not go with --{kinds[0]}"
            )
        command(read_sample=SampleReader(kinds[0] if kinds else "labels", groups, ngrams), **given)

    flags = [click.option(f"--{name}", is_flag=True, help=text) for name, text in _KINDS.items()]
    ngrams = click.option(
        "--ngrams", type=int, metavar="N", help="Each run of N words or letters is one observation."
    )
    groups = click.option(
        "--groups",
        metavar="COLUMN",
        help="The column that names each row's group. Only groups are taken to be independent.",
    )
    return options.with_options(gathered, [*flags, ngrams, groups])


def _count_or_auto(value: str | int) -> str | int:
    return value if value == "auto" else click.INT(value)


@click.command()
@kind_of_sample
@click.option("--table", is_flag=True, help="FILE has counts, with a sample a row and a state a column.")
@click.option(
    "--size", type=int, metavar="N", help="To rarefy a table's samples to.  [default: the smallest]"
)
@click.option(
    "--unit", type=click.Choice(["nats", "bits", "n"]), default="nats", show_default=True, help="n is base n."
)
@click.option(
    "--k-min",
    type=_count_or_auto,
    default="auto",
    metavar="K",
    help="The least count of the power law's tail.  [default: auto, which chooses it]",
)
@click.option("--line", is_flag=True, help="Also give μ from the paper's straight line, which is biased.")
@options.seed
@options.analysis
def measure(
    file: Path,
    read_sample: SampleReader,
    table: bool,
    size: int | None,
    unit: str,
    k_min: int | str,
    line: bool,
    seed: int,
    reading: TableOptions,
    outputs: Outputs,
) -> None:
    """Resolution and relevance of a sample: one label a line, or the rows of a table."""
    from mcrel import analysis, readers
    from mcrel.core.status import unwarned

    if table:
        if (
            read_sample.kind not in ("labels", "counts")
            or unit != "nats"
            or k_min != "auto"
            or line
            or read_sample.groups is not None
        ):
            raise InputError(
                "--table takes no --histogram, --words, --characters, --groups, --unit, --k-min or --line"
            )
        samples, description = readers.read_count_table(file, reading)
        outputs.note(file, description)
        with unwarned():
            outputs.deliver("measure_table", analysis.measure_table(samples, size=size, rng=seed))
    elif size is not None:
        raise InputError("--size needs --table")
    else:
        profile = read_sample(file, reading, outputs)
        with unwarned():
            outputs.deliver("measure", analysis.measure(profile, unit=unit, k_min=k_min, line=line, rng=seed))
