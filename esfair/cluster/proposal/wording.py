"""Names and values from the cluster as text that neither YAML nor a terminal acts on."""


class NoProposalError(Exception):
    """The message is whole lines, and safe to print."""


def escaped(text: str) -> str:
    return "".join(char if char.isprintable() else ascii(char)[1:-1] for char in text)


def quoted(text: str) -> str:
    """Python's escapes for unprintable characters are YAML's too."""
    return '"' + escaped(text.replace("\\", "\\\\").replace('"', '\\"')) + '"'


def scalar(text: str) -> str:
    """A value of the policy file, in which `${` would read the environment."""
    return quoted(text.replace("${", "$${"))
