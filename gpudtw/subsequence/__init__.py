"""Search for a short query in a long recording or a stream."""

from gpudtw._core.migration import Released
from gpudtw.subsequence.api import search
from gpudtw.subsequence.finder import Matches
from gpudtw.subsequence.streaming import StreamSearch

__all__ = ["Matches", "StreamSearch", "search"]

_Finder = Released  # The streams that 0.1.0 pickled ask for this name.
