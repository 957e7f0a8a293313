"""Times and ratios as text."""

from bench.survey.timing import Timing


def two_digits(number: float) -> str:
    return f"{float(f'{number:.2g}'):g}"


def duration(seconds: float) -> str:
    seconds = float(two_digits(seconds))
    scale, unit = (1, "s") if seconds >= 1 else (1e3, "ms") if seconds >= 1e-3 else (1e6, "µs")
    return f"{two_digits(seconds * scale)} {unit}"


def terminal_line(name: str, timing: Timing) -> str:
    line = f"{name:<34} {timing.size:<18} {'batch' * timing.batch:<5} {duration(timing.seconds):>7}"
    if peer := timing.fastest_peer:
        line += f" {two_digits(timing.ratio):>6}x  {peer} {duration(timing.peers[peer])}"
    return line + "  MISSED" * timing.missed + "".join(f"  DIFFERS from {peer}" for peer in timing.disagree)
