"""Reading collections of series from files and frames, and writing results to files."""

from gpudtw.files.dataset import Dataset
from gpudtw.files.loading import load, read
from gpudtw.files.results import check_writable, result_file, whole_file

__all__ = ["Dataset", "check_writable", "load", "read", "result_file", "whole_file"]
