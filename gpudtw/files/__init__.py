"""Reading collections of series from files, and writing results to them."""

from gpudtw.files.loading import LABEL_OPTIONS, load
from gpudtw.files.results import check_writable, result_file, write_csv

__all__ = ["LABEL_OPTIONS", "check_writable", "load", "result_file", "write_csv"]
