"""Writes into docs/timings.md the rows that a user would look up, each at its largest size."""

from collections.abc import Iterator
from pathlib import Path

from bench.survey.catalogue import SECTIONS
from bench.survey.record import Record
from bench.survey.wording import duration, two_digits

PAGE = Path(__file__).parents[2] / "docs" / "timings.md"
MARKER = "<!-- python -m bench.survey --save writes the rest of this page. -->"
# Each call is shown as it is most often made, and in these variants.
VARIANTS = {
    "pairwise, float32",
    "pairwise, radius 10",
    "pairwise, odd lengths",
    "pairwise, 100 channels",
    "pairwise, cost function",
    "kneighbors, no band",
    "kneighbors, 1 x N",
    "search, long query",
    "StreamSearch, chunks of 1000",
    "torch.SoftDTWLoss, with backward",
}
UNLISTED_SECTIONS = {"Files and preparation", "Plots"}


def write(record: Record) -> None:
    method, marker, _ = PAGE.read_text("utf-8").partition(MARKER)
    if not marker:
        raise ValueError(f"{PAGE} lacks the line {MARKER}")
    PAGE.write_text("\n".join([method + marker, *_lines(record), ""]), "utf-8")


def _lines(record: Record) -> Iterator[str]:
    versions = ", ".join(f"{library} {version}" for library, version in record.versions.items())
    yield f"\nMeasured on one core of {record.hardware}, with {versions}."
    yield "\n| Call | Size | Time | Fastest peer | Ratio |\n|---|---|---|---|---|"
    for row in (row for title, rows in SECTIONS.items() if title not in UNLISTED_SECTIONS for row in rows):
        call, comma, detail = row.name.partition(",")
        timing = record.rows[row.name][-1] if row.name in record.rows else None
        if timing and timing.fastest_peer and (not detail or row.name in VARIANTS):
            cells = timing.size, duration(timing.seconds), timing.fastest_peer.split(",")[0], two_digits(timing.ratio)
            yield f"| `{call}`{comma}{detail} | {' | '.join(cells)}x |"
