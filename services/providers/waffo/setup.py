"""Setting up a Waffo account: its settings, the merchant's key pair, and checks of the keys."""

from base64 import b64encode
from collections.abc import Iterator
from pathlib import Path

from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric import rsa

from services.domain.checkup import Check, Grade
from services.domain.text import msg
from services.providers.setup import KeyPair, Setting, Setup
from services.providers.waffo.keys import load_merchants_key, load_waffos_key
from services.providers.waffo.settings import WaffoSettings

KEY_BITS = 2048

_PRIVATE_KEY = Setting(
    "private_key_file", "your RSA private key, PEM or base64 DER", "merchant.key", is_file=True
)


def _new_private_key() -> bytes:
    der = rsa.generate_private_key(public_exponent=65537, key_size=KEY_BITS).private_bytes(
        serialization.Encoding.DER, serialization.PrivateFormat.PKCS8, serialization.NoEncryption()
    )
    return b64encode(der) + b"\n"


def _public_key(path: Path) -> str:
    der = (
        load_merchants_key(path)
        .public_key()
        .public_bytes(serialization.Encoding.DER, serialization.PublicFormat.SubjectPublicKeyInfo)
    )
    return b64encode(der).decode()


SETUP = Setup(
    account_name="shop",
    settings=(
        Setting("environment", "which Waffo system", "sandbox", ("sandbox", "production")),
        Setting("merchant_id", "your merchant id at Waffo"),
        Setting("api_key", "your API key for that environment", secret=True),
        _PRIVATE_KEY,
        Setting(
            "provider_key_files", "Waffo's public key", "waffo.pub", is_list=True, is_file=True
        ),
    ),
    key_pair=KeyPair(_PRIVATE_KEY, _new_private_key, _public_key),
    url_places={
        "payment": msg("Payments: notifyUrl on each order that the shop creates"),
        "refund": msg("Refunds: Refund Notify URL in the Portal, or refundNotifyUrl on each"),
        "subscription": msg("Subscriptions: notifyUrl on each subscription"),
        "chargeback": msg("Chargebacks: Chargeback Notify URL in the Portal"),
        "tokenization": msg("Saved cards: notifyUrl on the request, and the Portal's setting"),
    },
)


def check_keys(settings: WaffoSettings) -> Iterator[Check]:
    own = load_merchants_key(settings.private_key_file).public_key()
    yield _size_check(settings.private_key_file, own, "Give Waffo a new key pair.")
    fix = f"Save Waffo's {settings.environment} public key there."
    for path in settings.provider_key_files:
        if (key := load_waffos_key(path)) == own:
            found = "This is your own public key, not Waffo's, so it verifies no notification."
            yield Check(Grade.FAILED, path.name, found, fix)
        else:
            yield _size_check(path, key, fix)


def _size_check(path: Path, key: rsa.RSAPublicKey, fix: str) -> Check:
    if key.key_size == KEY_BITS:
        return Check(Grade.OK, path.name, f"RSA, {KEY_BITS} bits.")
    found = f"RSA, {key.key_size} bits; Waffo documents {KEY_BITS}."
    if key.key_size < KEY_BITS:
        return Check(Grade.FAILED, path.name, found, fix)
    return Check(Grade.NOTE, path.name, found)
