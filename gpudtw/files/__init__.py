"""Reading collections of series from files, and writing results to them."""

from gpudtw.files.loading import load
from gpudtw.files.results import check_writable, result_file, whole_file

__all__ = ["check_writable", "load", "result_file", "whole_file"]
