"""What to tell a user who lacks one of the package's extras."""

import shlex
import sys


class MissingExtraError(Exception):
    def __init__(self, job: str, extra: str) -> None:
        from importlib.metadata import requires

        # By its libraries' names, which works wherever esfair itself was installed from.
        entries = [entry.partition(";") for entry in requires("esfair") or ()]
        libraries = [name.strip() for name, _, marker in entries if repr(extra) in marker]
        command = shlex.join([sys.executable, "-m", "pip", "install", *libraries])
        super().__init__(f"{job} needs the {extra} extra. Run: {command}")
