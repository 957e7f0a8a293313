"""Prints the table of docs/measures.md: 1-NN test accuracy, with each measure's parameter chosen by leave-one-out."""

import numpy as np

import gpudtw
from gpudtw.measures import DTW, ERP, LCSS, MSM, TWE, WDTW, Frechet
from tests.public_data import data_file

WINDOWS = 0, 0.02, 0.05, 0.1, 0.2, None


def grids(spread: float) -> dict[str, list[dict]]:
    """Parameters in the units of the values are multiples of their standard deviation."""
    return {
        "DTW": [{"window": window} for window in WINDOWS],
        "DDTW": [{"window": window, "measure": DTW(derivative=True)} for window in WINDOWS],
        "WDTW": [{"measure": WDTW(g)} for g in (0, 0.02, 0.05, 0.1, 0.3, 0.6)],
        "MSM": [{"measure": MSM(c * spread)} for c in (0.01, 0.03, 0.1, 0.3, 1, 3)],
        "TWE": [{"measure": TWE(a * spread, b * spread)} for a in (1e-4, 1e-3, 1e-2) for b in (0.05, 1)],
        "ERP": [{"window": window, "measure": ERP()} for window in WINDOWS],
        "LCSS": [{"window": w, "measure": LCSS(e * spread)} for e in (0.1, 0.3, 0.7) for w in (0.05, 0.2)],
        "Fréchet": [{"window": window, "measure": Frechet()} for window in WINDOWS],
    }


def accuracies(train: tuple, test: tuple) -> list[float]:
    (X, y), (queries, truth), found = train, test, []
    for grid in grids(float(np.concatenate(X).std())).values():
        best = min(grid, key=lambda options: gpudtw.leave_one_out(X, y, **options).error)
        found.append(np.mean(y[gpudtw.kneighbors(queries, X, k=1, **best).indices[:, 0]] == truth))
    return found


def main() -> None:
    names, rows = list(grids(1)), {}
    for path in sorted(data_file("ucr").parent.glob("u*/*/*_TRAIN.*"), key=lambda path: path.name):
        splits = (gpudtw.load(str(path).replace("_TRAIN", split)) for split in ("_TRAIN", "_TEST"))
        rows[path.parent.name] = accuracies(*((gpudtw.interpolate_missing(X), y) for X, y in splits))
    rows["Mean"] = np.mean(list(rows.values()), axis=0).tolist()
    print(f"| Set | {' | '.join(names)} |\n{'|---' * (len(names) + 1)}|")
    for name, row in rows.items():
        cells = (f"**{value:.3f}**" if value == max(row) else f"{value:.3f}" for value in row)
        print(f"| {name} | {' | '.join(cells)} |")


if __name__ == "__main__":
    main()
