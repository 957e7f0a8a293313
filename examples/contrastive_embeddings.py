"""Train an encoder so that two views of one sequence align better than views of different ones.

    python examples/contrastive_embeddings.py retrieval.png

Each view runs at its own changing speed, and has loud noise in most of its channels. The encoder learns to mute it.
"""

import sys

import matplotlib.pyplot as plt
import torch

from gpudtw.torch import soft_pairwise

STEPS, SIGNALS, NOISES, BATCH = 40, 4, 12, 32


def two_views(count):
    frequencies, phases = 3 + 12 * torch.rand(count, 1, SIGNALS), 6.3 * torch.rand(count, 1, SIGNALS)

    def view():
        times = (0.2 + torch.rand(count, STEPS, 1)).cumsum(dim=1)
        signals = torch.sin(frequencies * times / times[:, -1:] + phases)
        return torch.cat([signals, 3 * torch.randn(count, STEPS, NOISES)], dim=2)

    return view(), view()


def main(picture):
    torch.manual_seed(0)
    encoder = torch.nn.Linear(SIGNALS + NOISES, 8)
    optimizer = torch.optim.Adam(encoder.parameters(), lr=0.02)

    def distances(first, second):
        return soft_pairwise(encoder(first), encoder(second), cost="cosine", gamma=0.1)

    held_out = two_views(BATCH)
    with torch.no_grad():
        before = distances(*held_out)
    for _ in range(100):
        # Row i should be least in column i.
        loss = torch.nn.functional.cross_entropy(-distances(*two_views(BATCH)), torch.arange(BATCH))
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
    with torch.no_grad():
        after = distances(*held_out)

    figure, axes = plt.subplots(1, 2, figsize=(9, 4), layout="constrained")
    shares = []
    for ax, matrix, name in zip(axes, (before, after), ("Before", "After"), strict=True):
        shares.append((matrix.argmin(dim=1) == torch.arange(BATCH)).float().mean().item())
        title = f"{name} training: {shares[-1]:.0%} are matched"
        print(title)
        figure.colorbar(ax.imshow(matrix.numpy()), label="Soft-DTW")
        ax.set(title=title, xlabel="Second view", ylabel="First view")
    figure.savefig(picture)
    plt.close(figure)
    return shares


if __name__ == "__main__":
    main(sys.argv[1])
