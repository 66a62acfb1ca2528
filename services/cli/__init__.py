"""The `paydesk` command."""

import logging
import sys
from importlib import import_module
from pkgutil import iter_modules

from services.cli.base import app, warn
from services.domain.errors import CouldNotCheck, PaydeskError, StoreUnavailable

for _module in iter_modules(__path__):
    if not _module.name.startswith("_"):
        import_module(f"{__name__}.{_module.name}")


def main() -> None:
    logging.basicConfig(format="%(asctime)s %(levelname)s %(name)s: %(message)s")
    try:
        app(prog_name="paydesk")
    except PaydeskError as error:
        warn(f"Error: {error}")
        sys.exit(1 if isinstance(error, CouldNotCheck | StoreUnavailable) else 2)
