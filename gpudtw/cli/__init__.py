"""The command line."""

from gpudtw.cli.startup import prepare_process


def main(arguments: list[str] | None = None) -> None:
    """Without `arguments` the process is the command's own, and is set up for it."""
    if arguments is None:
        prepare_process()
    from gpudtw.cli.app import run

    run(arguments)
