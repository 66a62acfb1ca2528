import io
from contextlib import closing
from datetime import UTC, datetime

import pytest
import xlsxwriter
from sqlalchemy import select

from services.core.config import load_settings
from services.core.desk import create_store, open_desk
from services.demo.sandbox.waffo.keys import generated_key
from services.domain.actors import SYSTEM
from services.domain.clock import ManualClock
from services.workflows.imports.importing import FileImport
from services.workflows.imports.options import ImportOptions

CONFIG = """
timezone = "Asia/Tokyo"
[store]
url = "{url}"
[accounts.shop]
provider = "waffo"
environment = "sandbox"
merchant_id = "M1"
api_key = "key"
api_url = "http://127.0.0.1:9/api/v1"
private_key_file = "merchant.key"
provider_key_files = ["waffo.pub"]
[accounts.funds]
provider = "6mm"
environment = "simulated"
agent_code = "DEMO"
secrets = ["secret"]
api_url = "http://127.0.0.1:9"
"""


@pytest.fixture
def desk(tmp_path, migrated_store_url, monkeypatch):
    (tmp_path / "merchant.key").write_text(generated_key("merchant").private_base64)
    (tmp_path / "waffo.pub").write_text(generated_key("waffo").public_base64)
    (tmp_path / "paydesk.toml").write_text(CONFIG.format(url=migrated_store_url))
    monkeypatch.setenv("PAYDESK_CONFIG", str(tmp_path / "paydesk.toml"))
    settings = load_settings()
    create_store(settings)
    with closing(open_desk(settings, ManualClock(datetime(2025, 6, 1, tzinfo=UTC)))) as desk:
        yield desk


@pytest.fixture
def job(desk):
    def make(kind, content, account="shop", actor=SYSTEM, **options):
        return FileImport(desk, actor, kind, account, content, ImportOptions(**options))

    return make


@pytest.fixture
def read(job):
    return lambda *args, **options: job(*args, **options).preview().first


@pytest.fixture
def stored(desk):
    def rows(table):
        with desk.db.read() as connection:
            return connection.execute(select(table)).all()

    return rows


@pytest.fixture
def workbook():
    """Makes an xlsx file; each keyword is a sheet, as rows or as cells by their address."""

    def make(**sheets):
        file = io.BytesIO()
        with xlsxwriter.Workbook(file, {"default_date_format": "yyyy-mm-dd hh:mm"}) as book:
            for name, rows in sheets.items():
                sheet = book.add_worksheet(name)
                if isinstance(rows, dict):
                    for address, value in rows.items():
                        cached_result = [None, "#N/A"] if value == "=NA()" else []
                        sheet.write(address, value, *cached_result)
                else:
                    for number, row in enumerate(rows):
                        sheet.write_row(number, 0, row)
        return file.getvalue()

    return make
