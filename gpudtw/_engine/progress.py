"""A progress bar on standard error that threads may advance."""

import threading
import time
from typing import Any

QUIET_SECONDS = 2.0


class Progress:
    """With `show=None` the bar appears only on a terminal or in a notebook, and only for a slow call."""

    def __init__(self, total: float, show: bool | None, label: str = "DTW") -> None:
        self._total, self._show, self._label = total, show, label
        self._done = 0.0
        self._due = time.monotonic() + (0 if show else QUIET_SECONDS)
        self._lock = threading.Lock()
        self._bar: Any = None

    def advance(self, amount: float) -> None:
        if self._show is False:
            return
        with self._lock:
            self._done += amount
            if self._bar is None and time.monotonic() >= self._due:
                self._open()
            if self._bar is not None:
                self._bar.update(self._task, completed=self._done)

    def _open(self) -> None:
        import rich.console
        import rich.progress

        console = rich.console.Console(stderr=True)
        if not (self._show or console.is_terminal or console.is_jupyter):
            self._show = False
            return
        self._bar = rich.progress.Progress(
            console=console, transient=not self._show, redirect_stdout=False, redirect_stderr=False
        )
        self._task = self._bar.add_task(self._label, total=self._total, completed=self._done)
        self._bar.start()

    def __enter__(self) -> "Progress":
        if self._show:
            self._open()
        return self

    def __exit__(self, *_: object) -> None:
        if self._bar is not None:
            self._bar.stop()
