"""Multi-step-ahead prediction: one small network, trained with MSE and with soft-DTW.

Each series has a pulse, and later an echo whose delay is uncertain. MSE can only hedge, and predicts
a low smear. Soft-DTW forgives a small shift in time, so it predicts the echo's shape.

Needs PyTorch and matplotlib. Run: python examples/forecast_with_soft_dtw.py [PICTURE]
"""

import sys

import torch
from matplotlib.figure import Figure

from gpudtw.torch import SoftDTWLoss

PAST, FUTURE = 40, 40


def pulses_and_echoes(count: int) -> tuple[torch.Tensor, torch.Tensor]:
    time = torch.arange(PAST + FUTURE)
    height, start = 0.5 + torch.rand(count, 1), 12 + 16 * torch.rand(count, 1)
    delay = PAST + 3.5 * torch.randn(count, 1)
    pulse, echo = (torch.exp(-(((time - centre) / 2) ** 2)) for centre in (start, start + delay))
    series = height * (pulse + echo) + 0.02 * torch.randn(count, len(time))
    return series[:, :PAST], series[:, PAST:]


def trained(criterion: torch.nn.Module, steps: int) -> torch.nn.Module:
    torch.manual_seed(0)  # the same weights and batches for each loss
    network = torch.nn.Sequential(torch.nn.Linear(PAST, 128), torch.nn.ReLU(), torch.nn.Linear(128, FUTURE))
    optimizer = torch.optim.Adam(network.parameters(), lr=3e-3)
    for _ in range(steps):
        past, future = pulses_and_echoes(64)
        optimizer.zero_grad()
        criterion(network(past), future).backward()
        optimizer.step()
    return network.requires_grad_(False)


def main(picture: str = "forecast.png", steps: int = 1500) -> None:
    criteria = {"MSE": torch.nn.MSELoss(), "soft-DTW": SoftDTWLoss(gamma=0.1, window=8)}
    networks = {name: trained(criterion, steps) for name, criterion in criteria.items()}
    past, future = pulses_and_echoes(1000)
    forecasts = {name: network(past) for name, network in networks.items()}
    for name, forecast in forecasts.items():
        peak_error = (forecast.amax(1) - future.amax(1)).abs().mean()
        print(f"Trained with {name}: MSE {criteria['MSE'](forecast, future):.3f}, error in the peak {peak_error:.2f}")

    figure = Figure(figsize=(10, 5.5), layout="constrained")
    figure.suptitle("Forecasts of an echo whose delay is uncertain")
    figure.supxlabel("time step")
    for index, axes in enumerate(figure.subplots(2, 2, sharex=True, sharey=True).flat):
        axes.axvspan(PAST, PAST + FUTURE - 1, color="0.95")
        axes.plot(torch.cat([past[index], future[index]]), color="0.4", linewidth=1, label="truth")
        for name, forecast in forecasts.items():
            axes.plot(range(PAST, PAST + FUTURE), forecast[index], linewidth=2, label=f"trained with {name}")
    figure.legend(*axes.get_legend_handles_labels(), loc="outside right upper")
    figure.savefig(picture)
    print(f"Saved {picture}")


if __name__ == "__main__":
    main(*sys.argv[1:2])
