"""Helps to word errors and warnings."""

import inspect
import traceback
import warnings
from itertools import takewhile


class Message(str):
    """The text of an error that names a keyword. `for_commands` says the same in terms of flags."""

    for_commands: str


def worded(for_python: str, for_commands: str) -> Message:
    message = Message(for_python)
    message.for_commands = for_commands
    return message


def joined(*parts: str) -> Message:
    return worded("".join(parts), "".join(getattr(part, "for_commands", part) for part in parts))


def flag_of(name: str) -> str:
    return "--" + name.removeprefix("n_").replace("_", "-")


def keyword(name: str, value: str | None = None) -> Message:
    """An option's name, perhaps with a value."""
    return worded(name, flag_of(name)) if value is None else worded(f'{name}="{value}"', f"{flag_of(name)} {value}")


def about(name: str, problem: str) -> Message:
    return joined(keyword(name), " ", problem)


def error_text(error: BaseException) -> str:
    """`str(error)`, but still a `Message` if it was one."""
    return error.args[0] if len(error.args) == 1 and isinstance(error.args[0], Message) else str(error)


def warn(message: str, category: type[Warning] = UserWarning) -> None:
    """The warning points at the user's line, however deep in the library it arises."""
    modules = (frame.f_globals.get("__name__", "") for frame, _ in traceback.walk_stack(inspect.currentframe()))
    inside = takewhile(lambda module: module.partition(".")[0] == "gpudtw", modules)
    warnings.warn(message, category, stacklevel=len(list(inside)) + 1)


def counted(count: int, noun: str) -> str:
    return f"{count} {noun}{'s' * (count != 1)}"
