"""Users' text stays text in a terminal."""


def printable(text: str) -> str:
    """Text from a file or a server, with nothing left in it that a terminal would act on."""
    return "".join(character if character.isprintable() else " " for character in text)
