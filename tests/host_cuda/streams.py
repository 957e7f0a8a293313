"""Streams and events. Work runs at once, so they only record what is known to come before what."""

import itertools

now = itertools.count(1).__next__


class Event:
    """`passed` gives, for each stream's address, the time up to which its work comes before this event."""

    def __init__(self, machine, passed):
        self.machine, self.passed = machine, passed

    def add_to(self, passed):
        with self.machine.lock:
            passed.update({address: max(time, passed.get(address, 0)) for address, time in self.passed.items()})

    def synchronize(self):
        self.add_to(self.machine.finished)


class Stream:
    def __init__(self, machine, non_blocking=False):
        self.machine, self.ptr, self.device_id, self.awaited = machine, now(), machine.current.device, {}
        machine.streams[self.ptr] = self

    def __enter__(self):
        self.use()
        self.machine.current.entered[self.machine.current.device].append(self)
        return self

    def __exit__(self, *_):
        """As in CuPy, this goes back to the enclosing `with`, and forgets a stream that was set by `use`."""
        current = self.machine.current
        entered = current.entered[current.device]
        entered.pop()
        current.streams[current.device] = entered[-1] if entered else self.machine.default_stream

    def use(self):
        current = self.machine.current
        if self.device_id not in (-1, current.device):
            raise RuntimeError(f"a stream of device {self.device_id} is made current on {current.device}")
        current.streams[current.device] = self

    def record(self):
        return Event(self.machine, self.awaited | {self.ptr: now()})

    def wait_event(self, event):
        event.add_to(self.awaited)

    def synchronize(self):
        self.record().synchronize()

    def follows(self, other, time):
        """Whether work that is queued here now must come after what `other` had at that time."""
        return other is self or time < max(self.awaited.get(other.ptr, 0), self.machine.finished.get(other.ptr, 0))
