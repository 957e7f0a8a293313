"""Writes the results into docs/timings.md."""

from collections.abc import Iterator
from pathlib import Path

from bench.survey.catalogue import SECTIONS
from bench.survey.record import Record
from bench.survey.timing import Timing
from bench.survey.wording import duration, two_digits

PAGE = Path(__file__).parents[2] / "docs" / "timings.md"
MARKER = "<!-- python -m bench.survey --save writes the rest of this page. -->"


def write(record: Record) -> None:
    method, marker, _ = PAGE.read_text("utf-8").partition(MARKER)
    if not marker:
        raise ValueError(f"{PAGE} lacks the line {MARKER}")
    PAGE.write_text("\n".join([method + marker, *_lines(record), ""]), "utf-8")


def _lines(record: Record) -> Iterator[str]:
    compared = [timing for row in record.rows.values() for timing in row if timing.peers]
    versions = ", ".join(f"{library} {version}" for library, version in record.versions.items())
    yield f"\nMeasured on one core of {record.hardware}, with {versions}."
    yield f"Of {len(compared)} timings with a peer, {sum(not timing.missed for timing in compared)} meet their target."
    for title, rows in SECTIONS.items():
        names = [row.name for row in rows if row.name in record.rows]
        if names:
            yield f"\n### {title}\n\n| Call | Small | Middle | Large |\n|---|---|---|---|"
        for name in names:
            call, comma, detail = name.partition(",")
            cells = list(map(_cell, record.rows[name]))
            cells[1:1] = [""] * (3 - len(cells))
            yield f"| `{call}`{comma}{detail} | {' | '.join(cells)} |"


def _cell(timing: Timing) -> str:
    size = f"{timing.size}{' †' * timing.batch}: " if timing.size else ""
    if timing.ratio is None:
        return size + duration(timing.seconds)
    ratio = f"{two_digits(timing.ratio)}x"
    peer = timing.fastest_peer.split(",")[0]
    return f"{size}{duration(timing.seconds)}, {f'**{ratio}**' if timing.missed else ratio} {peer}"
