"""The command line. Commands import the numerical libraries only once they run, so that help is instant."""

import os
import signal
import sys
import warnings
from contextlib import suppress
from typing import NoReturn

import click

import mcrel
from mcrel.cli import (
    cluster,
    collapse,
    compare,
    example,
    export,
    fit,
    measure,
    merge,
    msr,
    plot,
    run,
    select,
    show,
)
from mcrel.core.errors import InputError
from mcrel.engine.resources import usable_cpus

BAD_INPUT = 2


@click.group(
    commands=[
        run.run,
        example.example,
        show.show,
        plot.plot,
        export.export,
        merge.merge,
        measure.measure,
        compare.compare,
        collapse.collapse,
        msr.msr,
        select.select,
        cluster.cluster,
        fit.fit,
    ],
    context_settings={"help_option_names": ["-h", "--help"]},
)
@click.version_option(mcrel.__version__)
def commands() -> None:
    """Monte Carlo and exact combinatorics for the theory of resolution and relevance."""


@commands.result_callback()
def _after_flushing(status: int | None) -> int | None:
    """A command has not succeeded before what it printed is written."""
    sys.stdout.flush()
    return status


def main() -> NoReturn:
    # A closed stream is None. Results that cannot be printed are an error, while messages may be dropped.
    sys.stdout = sys.stdout or os.fdopen(os.open(os.devnull, os.O_RDONLY), "w")
    sys.stderr = sys.stderr or os.fdopen(os.open(os.devnull, os.O_WRONLY), "w")
    for stream in (sys.stdout, sys.stderr):
        stream.reconfigure(errors="backslashreplace")  # type: ignore[union-attr]
    warnings.formatwarning = lambda message, *_, **__: f"mcrel: warning: {message}\n"
    # BLAS starts its threads as NumPy is imported, and knows nothing of Slurm or of a quota.
    os.environ.setdefault("OMP_NUM_THREADS", str(usable_cpus()))
    status = exit_status(sys.argv[1:])
    try:
        sys.stderr.flush()
    except OSError:
        status = status or BAD_INPUT
    # A normal exit would wait for kernels that were given up, and spend long on freeing memory.
    os._exit(status)


def exit_status(arguments: list[str]) -> int:
    """Run a command. What is wrong with its input becomes one line on standard error."""
    try:
        return commands.main(arguments, prog_name="mcrel", standalone_mode=False, obj=arguments) or 0
    except click.exceptions.NoArgsIsHelpError as error:
        error.show()
        return BAD_INPUT
    except (click.Abort, KeyboardInterrupt) as error:
        if isinstance(error.__cause__, EOFError):  # click takes that for a Ctrl-D, but nothing here prompts
            raise error.__cause__ from None
        return 128 + signal.SIGINT
    except click.ClickException as error:
        cause = error.format_message()
    except InputError as error:
        cause = str(error)
    except OSError as error:
        cause = f"{error.filename}: {error.strerror}" if error.filename else error.strerror or str(error)
    except MemoryError as error:
        cause = f"out of memory: {error}"
    with suppress(OSError):  # the status still says it
        click.echo(f"mcrel: error: {' '.join(cause.splitlines())}", err=True)
    return BAD_INPUT
