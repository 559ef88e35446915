"""`esfair serve`."""

from esfair.cli.options import ConfigOption
from esfair.cli.output import failing, refusing


def serve(config: ConfigOption) -> None:
    """Run the proxy."""
    from esfair.cli.config_file import read_config
    from esfair.policy.mistakes import ConfigError
    from esfair.proxy.lifecycle import StartError, run
    from esfair.proxy.logs import configure_logging
    from esfair.proxy.reloading import PolicyFile

    configure_logging()
    with refusing(ConfigError), failing(StartError):
        run(PolicyFile(config, read_config))
