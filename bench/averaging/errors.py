"""Prints the tables of docs/averaging.md: test errors of centroids and of synthetic series on UCR sets."""

import argparse
from pathlib import Path
from typing import Any

import numpy as np

import gpudtw
from gpudtw._inputs.labels import Labels
from gpudtw.averaging.synthesis import METHODS

SETS = [
    *("Beef", "CBF", "Coffee", "FiftyWords", "GunPoint", "Haptics", "ItalyPowerDemand", "Lightning7"),
    *("PickupGestureWiimoteZ", "SwedishLeaf", "SyntheticControl", "Trace"),
]
SEEDS, EXAMPLES = range(5), (2, 3, 4, 5)


class Split:
    def __init__(self, folder: Path) -> None:
        self.X, self.y = gpudtw.load(next(folder.glob("*_TRAIN.*")))
        self.queries, self.truth = gpudtw.load(next(folder.glob("*_TEST.*")))
        self.classes = Labels.read(self.y, len(self.y)).groups()
        self.distances = gpudtw.pairwise(self.queries, self.X)

    def series(self, indices: np.ndarray) -> list[np.ndarray]:
        return [self.X[index] for index in indices]

    def error(self, kept: Any, extra: tuple[Any, np.ndarray] | None = None) -> float:
        """Of 1-NN among some training series, and any extra ones."""
        distances, labels = self.distances[:, kept], self.y[kept]
        if extra is not None:
            distances = np.hstack([distances, gpudtw.pairwise(self.queries, extra[0])])
            labels = np.concatenate([labels, extra[1]])
        return float(np.mean(labels[distances.argmin(axis=1)] != self.truth))


def condensed(split: Split) -> list[float]:
    medoids = [members[gpudtw.medoid(split.series(members))] for members in split.classes]
    errors = [split.error(slice(None)), split.error(medoids)]
    for count in (1, 3):
        models = (gpudtw.NearestCentroid(count, random_state=seed).fit(split.X, split.y) for seed in SEEDS)
        errors.append(1 - float(np.mean([model.score(split.queries, split.truth) for model in models])))
    return errors


def augmented(split: Split, examples: int) -> np.ndarray:
    """Without synthetic series, then with as many again by each method."""
    errors = []
    for seed in SEEDS:
        rng = np.random.default_rng(seed)
        kept = np.concatenate([rng.permutation(members)[:examples] for members in split.classes])
        made = (gpudtw.synthesize(split.series(kept), split.y[kept], method=m, random_state=seed) for m in METHODS)
        errors.append([split.error(kept, extra) for extra in (None, *made)])
    return np.mean(errors, axis=0)


def print_table(header: list[str], rows: dict[Any, Any]) -> None:
    print("| " + " | ".join(header) + " |\n" + "|---" * len(header) + "|")
    for name, row in rows.items():
        print(f"| {name} | " + " | ".join(" / ".join(f"{e:.3f}" for e in np.ravel(cell)) for cell in row) + " |")
    print()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="of the UCR archive, with a folder for each set")
    parser.add_argument("sets", nargs="*", default=SETS)
    arguments = parser.parse_args()
    centroids, synthetic = {}, {}
    for name in arguments.sets:
        split = Split(arguments.folder / name)
        centroids[name], synthetic[name] = condensed(split), np.array([augmented(split, n) for n in EXAMPLES])
    for table in (centroids, synthetic):
        table["Mean"] = np.mean(list(table.values()), axis=0)
    print_table(["Set", "1-NN", "1 medoid", "1 centroid", "3 centroids"], centroids)
    print_table(["Examples a class", "Without", *METHODS], dict(zip(EXAMPLES, synthetic["Mean"], strict=True)))
    by_distance = {name: errors[:, [0, 1 + METHODS.index("distance")]] for name, errors in synthetic.items()}
    print_table(["Set", *(f"{n} a class" for n in EXAMPLES)], by_distance)


if __name__ == "__main__":
    main()
