import re
import subprocess
import tomllib
from base64 import b64decode

import pytest
from cryptography.hazmat.primitives.serialization import load_der_private_key, load_der_public_key

from services.admin.setup.config_file import FirstAccount, config_text
from services.core.config import Settings
from services.providers.registry import PROVIDERS
from tests.admin.setup.terminal import converse
from tests.world import run_paydesk


def init(folder, *options):
    return run_paydesk(folder, "init", *options, stdin=subprocess.DEVNULL)


def test_init_without_a_terminal_asks_nothing_and_a_repeat_replaces_nothing(tmp_path):
    first = init(tmp_path, "--generate-key")
    files = [tmp_path / name for name in ("paydesk.toml", "store.key", "merchant.key")]
    contents = [file.read_bytes() for file in files]
    second = init(tmp_path, "--generate-key")

    assert (first.returncode, second.returncode) == (0, 0)
    assert "Add an account" in first.stdout
    assert [file.read_bytes() for file in files] == contents
    assert {file.stat().st_mode & 0o777 for file in files} == {0o600}
    (printed,) = re.findall(r"^MII\S+$", first.stdout, re.MULTILINE)
    private = load_der_private_key(b64decode(contents[2]), None)
    assert load_der_public_key(b64decode(printed)) == private.public_key()
    assert private.key_size == 2048
    assert printed in second.stdout


def test_the_commented_examples_are_a_valid_configuration():
    text = re.sub(r"^# (?=\[|\w+ = )", "", config_text(), flags=re.MULTILINE)
    settings = Settings.model_validate(tomllib.loads(text))
    assert [account.provider for account in settings.accounts.values()] == list(PROVIDERS)
    assert text.count('payment_methods = ["waffo"]') == 1
    assert settings.shops["store"].account == "shop"
    assert Settings.model_validate(tomllib.loads(config_text())).accounts == {}


@pytest.mark.parametrize("secret", ['a"b\\c', "$timezone # x", "秘密🔑"])
def test_any_secret_is_written_as_typed(secret):
    first = FirstAccount("shop", "6mm", {"agent_code": "007", "secrets": secret})
    account = tomllib.loads(config_text("UTC", first))["accounts"]["shop"]
    assert (account["agent_code"], account["secrets"]) == ("007", [secret])


def test_init_prints_each_url_and_where_it_goes(world):
    url = "https://pay.example.com/webhooks/shop"
    world.write_config(accounts={"shop": {"notify_url": url}, "funds": {"mode": "beside"}})
    said = init(world.folder).stdout
    assert url in said
    assert "Chargeback Notify URL" in said
    assert "post a copy" in said
    assert re.findall(r"Set payment_methods of account (\w+)", said) == ["shop"]
    assert "http://127.0.0.1:8600/webhooks/funds" in said


def test_a_bad_key_file_stops_init_before_a_store_is_made(world):
    world.write_config(store={"url": "sqlite:///new.db", "key_file": "new.key"})
    (world.folder / "waffo.pub").write_text("not a key")
    result = init(world.folder)
    assert result.returncode == 2
    assert "provider_key_files" in result.stderr
    assert not list(world.folder.glob("new.*"))


def test_on_a_terminal_init_asks_again_after_a_bad_answer_and_hides_secrets(tmp_path):
    dialogue = [
        ("Time zone", "Tokio"),
        ("Time zone", "asia/tokyo"),
        ("Provider", "Waffo"),
        ("Account name", "my shop"),
        ("Account name", ""),
        ("Waffo system", ""),
        ("merchant id", " M1 "),
        ("API key", "hush-hush"),
        ("private key", ""),
        ("public key", ""),
        ("Mode", ""),
        ("URL for", ""),
        ("Generate", ""),
        ("paydesk serve", None),
    ]
    screen = converse(tmp_path, dialogue, "init")

    written = tomllib.loads((tmp_path / "paydesk.toml").read_text())
    shop = written["accounts"]["shop"]
    assert written["timezone"] == "Asia/Tokyo"
    assert (shop["merchant_id"], shop["api_key"]) == ("M1", "hush-hush")
    assert "hush-hush" not in screen
    assert "Save Waffo's public key as" in screen
    assert (tmp_path / "merchant.key").exists()
