"""Start-up and exit, which are most of a small command's time. This affects the whole process."""

import atexit
import gc

# Imports leave 100,000s of objects and next to no garbage, and Python's default would search them hundreds of times.
OBJECTS_BETWEEN_COLLECTIONS = 100_000


def prepare_process() -> None:
    gc.set_threshold(OBJECTS_BETWEEN_COLLECTIONS)
    atexit.register(gc.freeze)  # Otherwise the exit takes every module apart.
