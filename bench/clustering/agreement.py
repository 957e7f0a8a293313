"""Prints the table of docs/clustering.md: how well each method's clusters agree with the classes."""

from functools import partial

import numpy as np
from sklearn.metrics import adjusted_rand_score

import gpudtw
from tests.public_data import data_file, train_and_test

METHODS = {
    "k-means": gpudtw.KMeans,
    "k-medoids, DTW": gpudtw.KMedoids,
    "k-medoids, MSM": partial(gpudtw.KMedoids, measure="msm"),
}


def agreement(name: str) -> list[float]:
    train, train_labels, test, test_labels = train_and_test(name)
    X = gpudtw.znormalize(gpudtw.interpolate_missing([*train, *test]))
    y = np.concatenate([train_labels, test_labels])
    return [
        np.mean([adjusted_rand_score(y, method(len(set(y)), random_state=seed).fit_predict(X)) for seed in range(5)])
        for method in METHODS.values()
    ]


def main() -> None:
    rows = {folder.name: agreement(folder.name) for folder in sorted(data_file("ucr").iterdir())}
    rows["Mean"] = np.mean(list(rows.values()), axis=0).tolist()
    print(f"| Set | {' | '.join(METHODS)} |\n{'|---' * (len(METHODS) + 1)}|")
    for name, row in rows.items():
        print(f"| {name} | {' | '.join(f'{value:.3f}' for value in row)} |")


if __name__ == "__main__":
    main()
