"""The library's messages, with its keywords put in terms of flags."""

import re

_REWORDINGS = {
    r"NaN may only pad the end of a series; interpolate_missing fills gaps\.": "Fill gaps with --interpolate.",
    r"\bset labels to ": "set --labels to ",
    r"^(dtype|device|mode|labels|method|threshold|exclusion|gamma|penalty|weights) must ": r"--\1 must ",
    r"^max_distance must ": "--max-distance must ",
    r"^n_jobs must be a positive int, or None or ": "--jobs must be a positive int, or ",
    r"(neighbours were asked for, but) [XY] holds": r"\1 TRAIN holds",
    r'dtype="float64"': "--dtype float64",
    r'out="distances\.zarr", or a memmap': "-o distances.npy or -o distances.zarr",
    r"a memmap as out=.*": "-o distances.npy.",
    r"^condensed=True (.*), so Y must be None": r"--condensed \1, so leave out Y",
}


def for_command_line(message: str) -> str:
    for pattern, wording in _REWORDINGS.items():
        message = re.sub(pattern, wording, message)
    return message
