"""The options that mean the same in every command that has them."""

from functools import partial
from pathlib import Path
from typing import Annotated

from typer import Option

table_option = partial(Option, rich_help_panel="The table")
search_option = partial(Option, rich_help_panel="The search")
# Each command says in `help` what it writes, and where by default.
output_option = partial(Option, "--output", "-o", metavar="FILE")
config_option = partial(Option, "--config", "-c", metavar="FILE", help="The policy file.")


ConfigOption = Annotated[Path, config_option()]
OptionalConfigOption = Annotated[Path | None, config_option()]
PolicyOption = Annotated[
    str | None, Option(metavar="NAME", help="Which policy, if the file has several.")
]
SheetOption = Annotated[
    str | None, table_option(metavar="NAME", help="The Excel sheet. Default: the first.")
]
DecimalOption = Annotated[
    str | None,
    table_option(metavar="MARK", help="The decimal mark, where 1,234 could be read two ways."),
]
IndexOption = Annotated[
    str | None, search_option(metavar="NAME", help="What to search. Default: the policy's indices.")
]
SearchFieldOption = Annotated[
    list[str] | None,
    search_option(metavar="FIELD", help="Look for the words in this field. Repeatable."),
]
