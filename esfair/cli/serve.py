from pathlib import Path
from typing import Annotated

import typer

ConfigOption = Annotated[Path, typer.Option("--config", "-c", help="The policy file.")]


def serve(config: ConfigOption) -> None:
    """Run the proxy."""
    import logging

    from esfair.cli.config_file import load_config
    from esfair.proxy.lifecycle import StartError, run

    logging.basicConfig(level=logging.INFO, format="%(asctime)s %(levelname)s %(message)s")
    try:
        run(load_config(config))
    except StartError as error:
        typer.echo(error, err=True)
        raise typer.Exit(1) from None
