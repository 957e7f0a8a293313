"""Averages under DTW, and synthetic series made from them."""

from gpudtw.averaging.api import Average, dba, medoid
from gpudtw.averaging.synthesis import synthesize

__all__ = ["Average", "dba", "medoid", "synthesize"]
