"""Draws docs/speed.svg: a few jobs at their large size, beside the two fastest peers."""

from html import escape
from pathlib import Path

from bench.survey.record import Record
from bench.survey.timing import OURS, Timing
from bench.survey.wording import duration, two_digits

PICTURE = Path(__file__).parents[2] / "docs" / "speed.svg"
HEADLINES = {
    "pairwise": ("Distance matrix", "{} series of length {}"),
    "KNeighborsClassifier": ("1-NN classification", "{} series of length {}"),
    "search": ("Subsequence search", "{} in {} points"),
    "dba": ("DBA average", "{} series of length {}"),
    "torch.SoftDTWLoss, with backward": ("Soft-DTW training step", "batch of {} x {} x {}"),
}
WIDTH, MARGIN, BARS_START, LONGEST_BAR, LINE = 740, 20, 285, 335, 17
INK, MUTED, OUR_BAR, PEER_BAR = "#1f2328", "#59636e", "#0969da", "#8c959f"


def write(record: Record) -> None:
    jobs = {captions: record.rows[name][-1] for name, captions in HEADLINES.items() if name in record.rows}
    if not jobs:
        return
    unit = LONGEST_BAR / max(1, *(timing.ratio for timing in jobs.values()))
    shapes = [
        _text(MARGIN, 30, "Speed relative to the fastest other library", 'font-size="16" font-weight="600"'),
        _text(MARGIN, 49, f"One core of {record.hardware}; longer is faster", f'fill="{MUTED}"'),
    ]
    top = 68
    for (title, size), timing in jobs.items():
        shapes.append(_text(MARGIN, top + 11, title, 'font-weight="600"'))
        shapes.append(_text(MARGIN, top + 11 + LINE, size.format(*timing.size.split(" x ")), f'fill="{MUTED}"'))
        bars = {OURS: timing.seconds} | _fastest_libraries(timing)
        for line, (library, seconds) in enumerate(bars.items()):
            shapes += _bar(top + line * LINE, library, seconds, min(timing.peers.values()) / seconds, unit)
        top += len(bars) * LINE + 14
    height = top + 2
    # The picture has its own background, so that it reads on a dark page too.
    PICTURE.write_text(
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{WIDTH}" height="{height}" viewBox="0 0 {WIDTH} {height}" '
        f'role="img" font-family="Helvetica, Arial, sans-serif" font-size="13" fill="{INK}">\n'
        "<title>The speed of gpudtw beside other DTW libraries</title>\n"
        f'<rect width="{WIDTH}" height="{height}" rx="8" fill="#f6f8fa"/>\n' + "\n".join(shapes) + "\n</svg>\n",
        "utf-8",
    )


def _fastest_libraries(timing: Timing) -> dict[str, float]:
    libraries: dict[str, float] = {}
    for peer in sorted(timing.peers, key=timing.peers.__getitem__):
        libraries.setdefault(peer.split(",")[0], timing.peers[peer])
    return dict(list(libraries.items())[:2])


def _bar(top: int, library: str, seconds: float, speed: float, unit: float) -> list[str]:
    length, colour = max(1, speed * unit), OUR_BAR if library == OURS else PEER_BAR
    style = 'font-weight="600"' if library == OURS else f'fill="{MUTED}"'
    return [
        _text(BARS_START - 8, top + 11, library, f'text-anchor="end" {style}'),
        f'<rect x="{BARS_START}" y="{top}" width="{length:.1f}" height="13" fill="{colour}"/>',
        _text(round(BARS_START + length + 6), top + 11, f"{two_digits(speed)}x, {duration(seconds)}", style),
    ]


def _text(x: int, y: int, words: str, style: str) -> str:
    return f'<text x="{x}" y="{y}" {style}>{escape(words)}</text>'
