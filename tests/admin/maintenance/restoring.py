"""Backing a World up and restoring it, as the manual says, on either database."""

import shutil
import subprocess
from pathlib import Path
from uuid import uuid4

from services.admin.maintenance.backup import back_up


def take_backup(world):
    """Returns the file, for `restore`."""
    file = world.folder / f"backup-{uuid4().hex}"
    if world.desk.db.is_sqlite:
        back_up(world.desk, file)
    else:
        schema = world.desk.db.url.query["options"].rpartition("=")[2]
        _run("pg_dump", world, "--format=custom", f"--schema={schema}", f"--file={file}")
    return file


def put_back(world, file):
    """Only the step that replaces the store."""
    if world.desk.db.is_sqlite:
        store = Path(world.desk.db.url.database)
        for ending in ("", "-wal", "-shm"):
            Path(f"{store}{ending}").unlink(missing_ok=True)
        shutil.copy(file, store)
    else:
        _run("pg_restore", world, "--clean", "--single-transaction", file)


def restore(world, file):
    """Stops paydesk, puts the backup in the store's place, and starts paydesk again."""
    world.close()
    put_back(world, file)
    world.reconfigure()


def _run(program, world, *arguments):
    url = world.desk.db.url.set(drivername="postgresql", query={})
    database = f"--dbname={url.render_as_string(hide_password=False)}"
    subprocess.run([program, database, *arguments], check=True)
