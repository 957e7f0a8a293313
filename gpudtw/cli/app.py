"""The commands, gathered. A user's mistake ends in one line and exit status 2."""

import os
import sys
import warnings
from typing import Annotated

import typer

from gpudtw import __version__
from gpudtw._core.messages import error_text
from gpudtw.cli import (
    alignment,
    averages,
    classification,
    clustering,
    demo,
    distances,
    doctor,
    neighbors,
    profiles,
    subsequence,
)
from gpudtw.cli.flags import with_groups
from gpudtw.cli.output import note

app = typer.Typer(
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"]},
)
for _command in (
    distances.pairwise,
    neighbors.neighbors,
    classification.classify,
    classification.loo,
    subsequence.search,
    subsequence.locate,
    profiles.motifs,
    profiles.discords,
    alignment.align,
    averages.average,
    clustering.cluster,
    averages.synthesize,
    demo.demo,
    doctor.doctor,
):
    app.command()(with_groups(_command))


@app.callback(invoke_without_command=True)
def _overview(
    context: typer.Context, version: Annotated[bool, typer.Option("--version", help="Print the version.")] = False
) -> None:
    """Exact dynamic time warping on NVIDIA GPUs and SIMD CPUs."""
    if version:
        print(f"gpudtw {__version__}")
        raise typer.Exit
    if context.invoked_subcommand is None:
        print(context.get_help())


def run(arguments: list[str] | None) -> None:
    usage_error = typer.BadParameter.__bases__[0]  # Typer does not export it
    try:
        with warnings.catch_warnings():
            warnings.showwarning = lambda message, *_, **__: note(f"warning: {message}")
            status = app(
                alignment.with_rows_apart(sys.argv[1:] if arguments is None else arguments),
                prog_name="gpudtw",
                standalone_mode=False,
            )
        sys.stdout.flush()
    except (typer.Abort, KeyboardInterrupt):
        status = 130
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())  # Otherwise the exit would flush again.
        status = 141
    except usage_error as error:  # type: ignore[misc]
        status = _refuse(error.format_message())
    except OSError as error:
        status = _refuse(f"{error.filename}: {error.strerror}" if error.filename else error.strerror or str(error))
    except (ValueError, MemoryError, RuntimeError) as error:
        text = error_text(error)
        status = _refuse(getattr(text, "for_commands", text))
    sys.exit(status or 0)


def _refuse(message: str) -> int:
    note(f"gpudtw: error: {message}")
    return 2
