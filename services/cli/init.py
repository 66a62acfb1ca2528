"""`paydesk init`."""

from importlib.resources import files

from services.cli.base import app, opened_desk, say
from services.config import config_path, load_settings
from services.desk import create_store
from services.store.keyring import write_secret_file


@app.command()
def init() -> None:
    """Write paydesk.toml if there is none, create the key, and create or migrate the store."""
    path = config_path()
    if not path.exists():
        write_secret_file(path, files("services.config").joinpath("template.toml").read_bytes())
        say(f"Wrote {path}.")
    create_store(load_settings())
    with opened_desk() as desk:
        say(f"The store is ready at {desk.db.url}.")
