"""Finding and reading the configuration."""

import pytest

from services.core.config import is_configured, load_settings
from services.domain.errors import InputError

FUNDS = """
[accounts.my-funds]
provider = "6mm"
environment = "production"
agent_code = "DEMO"
secrets = ["hunter2"]
"""


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return tmp_path


def test_only_with_nothing_configured_is_it_the_demo(monkeypatch):
    monkeypatch.setenv("PAYDESK_TIMEZONE", "Asia/Tokyo")
    assert not is_configured()
    monkeypatch.setenv("PAYDESK_STORE__URL", "sqlite:///real.db")
    assert is_configured()


def test_a_named_file_that_is_missing_is_an_error(monkeypatch):
    monkeypatch.setenv("PAYDESK_CONFIG", "gone.toml")
    with pytest.raises(InputError, match=r"gone\.toml"):
        load_settings()


def test_relative_paths_start_at_the_files_folder(folder, monkeypatch):
    (folder / "etc").mkdir()
    (folder / "etc" / "desk.toml").write_text("")
    monkeypatch.setenv("PAYDESK_CONFIG", "etc/desk.toml")
    store = load_settings().store
    assert store.key_file == folder / "etc" / "store.key"
    assert store.url == f"sqlite:///{folder}/etc/paydesk.db"


@pytest.mark.parametrize("secret", ["1e5", "007", "null", "true", '"quoted"', "[1"])
def test_the_environment_wins_and_a_secret_stays_as_typed(folder, monkeypatch, secret):
    (folder / "paydesk.toml").write_text(FUNDS)
    monkeypatch.setenv("PAYDESK_ACCOUNTS__MY_FUNDS__ORDERS_TOKEN", secret)
    monkeypatch.setenv("PAYDESK_ACCOUNTS__MY_FUNDS__SECRETS", '["new", "old"]')
    monkeypatch.setenv("PAYDESK_RECEIVER__PORT", "9001")
    settings = load_settings()
    account = settings.accounts["my-funds"]
    assert account.orders_token.get_secret_value() == secret
    assert [each.get_secret_value() for each in account.secrets] == ["new", "old"]
    assert settings.receiver.port == 9001


@pytest.mark.parametrize(
    ("toml", "named"),
    [
        ('timezone = "Mars/Olympus"', "timezone"),
        ("colour = 1", "colour: unknown key"),
        ("[receiver]\nport = 0", "receiver.port"),
        ('[store]\nurl = "mysql://me:hunter2@db/x"', "store.url"),
        (FUNDS + 'secret = "hunter2"', "accounts.my-funds.secret: unknown key"),
        (FUNDS + 'api_url = "http://api.example"', "accounts.my-funds.api_url: must be https"),
        (FUNDS.replace('"production"', '"sandbox"'), "accounts.my-funds.environment"),
        (FUNDS.replace('"6mm"', '"nobody"'), "provider must be one of: waffo, 6mm"),
        (FUNDS.replace('["hunter2"]', '[""]'), "accounts.my-funds.secrets"),
        ("[store", "not valid TOML"),
    ],
)
def test_a_bad_key_is_named_and_no_value_is_shown(folder, toml, named):
    (folder / "paydesk.toml").write_text(toml)
    with pytest.raises(InputError) as refusal:
        load_settings()
    assert named in str(refusal.value)
    assert "hunter2" not in str(refusal.value)
