"""Times every public function, estimator and command beside its fastest peer, and checks their answers."""

import argparse
import sys
import time
import traceback
import warnings

from bench.survey import catalogue, chart, record, table
from bench.survey.timing import Timing, measure
from bench.survey.wording import terminal_line


def run(names: list[str], with_peers: bool) -> dict[str, list[Timing]]:
    """A row that raises is reported and left out, so that the others still run."""
    results = {}
    for name in names:
        try:
            timings = []
            for timing in measure(catalogue.ROWS[name], with_peers):
                print(terminal_line(name, timing), flush=True)
                timings.append(timing)
            results[name] = timings
        except Exception:
            traceback.print_exc()
    return results


def print_section(title: str, lines: list[str]) -> None:
    if lines:
        print(f"\n{title}:", *lines, sep="\n")


def main() -> None:
    parser = argparse.ArgumentParser("python -m bench.survey", description=__doc__)
    parser.add_argument("-k", default="", metavar="PATTERN", help="only rows whose name has this regular expression")
    choice = parser.add_mutually_exclusive_group()
    choice.add_argument("--ours-only", action="store_true", help="run no peer")
    choice.add_argument("--save", action="store_true", help="update the saved results, their table and their picture")
    arguments = parser.parse_args()
    names = catalogue.matching(arguments.k, catalogue.ROWS)
    if not names:
        parser.error(f"no row matches {arguments.k!r}")

    warnings.simplefilter("ignore")
    start = time.perf_counter()
    results = run(names, not arguments.ours_only)
    timings = [(name, timing) for name in results for timing in results[name]]
    misses = sorted((each for each in timings if each[1].missed), key=lambda each: each[1].ratio / each[1].target)
    wrong = [terminal_line(*each) for each in timings if each[1].disagree]
    failed = [name for name in names if name not in results]
    print_section("Under target, worst first", [terminal_line(*miss) for miss in misses])
    print_section("Answers that differ", wrong)
    print_section("Raised an error", failed)
    print_section("Public, but without a row", catalogue.left_out(catalogue.ROWS))
    print(f"\n{len(timings)} timings, {len(misses)} under target, in {time.perf_counter() - start:.0f} s")
    if arguments.save:
        saved = record.merge({name: row for name, row in results.items() if not any(each.disagree for each in row)})
        table.write(saved)
        chart.write(saved)
    sys.exit(bool(wrong or failed))


if __name__ == "__main__":
    main()
