"""The elastic measures, each in a file of its own, and what they are made of: point costs, windows and bands."""

from gpudtw.measures.dtw import DTW
from gpudtw.measures.erp import ERP
from gpudtw.measures.frechet import Frechet
from gpudtw.measures.lcss import LCSS
from gpudtw.measures.msm import MSM
from gpudtw.measures.regions import Itakura, Slanted
from gpudtw.measures.twe import TWE
from gpudtw.measures.wdtw import WDTW

__all__ = ["DTW", "ERP", "LCSS", "MSM", "TWE", "WDTW", "Frechet", "Itakura", "Slanted"]
