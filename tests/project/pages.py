import re


def code(text, fence="python"):
    """The blocks of a Markdown page that have this fence, as one program."""
    return "\n".join(re.findall(rf"```{fence}\n(.*?)```", text, re.S))
