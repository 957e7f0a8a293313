"""The library's messages, with their advice put in terms of flags."""

import re

_REWORDINGS = {
    r"NaN may only pad the end of a series\.": "Fill gaps with --interpolate.",
}


def for_command_line(message: str) -> str:
    for pattern, wording in _REWORDINGS.items():
        message = re.sub(pattern, wording, message)
    return message
