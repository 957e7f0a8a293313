"""Reading collections of series from files, and writing results to them."""

from gpudtw.files.loading import LABEL_OPTIONS, load, load_recording
from gpudtw.files.results import check_writable, result_file, whole_file, write_csv

__all__ = ["LABEL_OPTIONS", "check_writable", "load", "load_recording", "result_file", "whole_file", "write_csv"]
