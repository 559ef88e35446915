from pathlib import Path
from typing import Annotated

import typer

ConfigOption = Annotated[Path, typer.Option("--config", "-c", help="The policy file.")]


def serve(config: ConfigOption) -> None:
    """Run the proxy."""
    from esfair.cli.config_file import read_config
    from esfair.policy.mistakes import ConfigError
    from esfair.proxy.lifecycle import StartError, run
    from esfair.proxy.logs import configure_logging
    from esfair.proxy.reloading import PolicyFile

    configure_logging()
    try:
        run(PolicyFile(config, read_config))
    except (ConfigError, StartError) as error:
        typer.echo(error, err=True)
        raise typer.Exit(2 if isinstance(error, ConfigError) else 1) from None
