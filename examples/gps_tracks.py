"""Tell voyages apart by their GPS tracks, with the great-circle distance as the point cost.

    python examples/gps_tracks.py

The tracks are simulated. They cross the date line, where longitude jumps from 180 to -180.
"""

import math

import numpy as np

import gpudtw

EARTH_RADIUS = 6371.0  # km


def great_circle(a, b):
    """Kilometres between two (latitude, longitude) points in degrees, by the haversine formula."""
    north, east = math.radians(b[0] - a[0]), math.radians(b[1] - a[1])
    shrink = math.cos(math.radians(a[0])) * math.cos(math.radians(b[0]))
    haversine = math.sin(north / 2) ** 2 + shrink * math.sin(east / 2) ** 2
    return 2 * EARTH_RADIUS * math.asin(math.sqrt(min(haversine, 1.0)))


def voyages(count, rng):
    """Three routes north along the date line, each sailed at a changing speed."""
    routes, tracks = np.arange(count) % 3, []
    for route in routes:
        progress = rng.uniform(0.2, 1, rng.integers(40, 80)).cumsum()
        progress /= progress[-1]
        latitude = 50 + 10 * progress + (route - 1) * np.sin(np.pi * progress)
        longitude = 180 + 0.3 * np.sin((route + 1) * np.pi * progress) + rng.normal(0, 0.15)
        tracks.append(np.column_stack([latitude, (longitude + 180) % 360 - 180]))
    return tracks, routes


def main():
    tracks, routes = voyages(60, np.random.default_rng(0))
    kilometres, path = gpudtw.align(tracks[0], tracks[3], cost=great_circle)
    print(f"Two voyages on one route stay {kilometres / len(path):.1f} km apart on average")

    errors = {}
    for name, cost in [("great circle", great_circle), ("squared degrees", "squared")]:
        errors[name] = gpudtw.leave_one_out(tracks, routes, cost=cost).error
        print(f"Routes mistaken with {name}: {errors[name]:.0%}")
    return errors


if __name__ == "__main__":
    main()
