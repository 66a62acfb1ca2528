"""RSA keys and signatures in Waffo's format."""

import base64
from functools import cache

from cryptography.exceptions import InvalidSignature
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import padding, rsa

DER = serialization.Encoding.DER


class KeyPair:
    def __init__(self, key: rsa.RSAPrivateKey) -> None:
        self.key = key

    @property
    def private_base64(self) -> str:
        pkcs8 = serialization.PrivateFormat.PKCS8
        der = self.key.private_bytes(DER, pkcs8, serialization.NoEncryption())
        return base64.b64encode(der).decode()

    @property
    def public_base64(self) -> str:
        spki = serialization.PublicFormat.SubjectPublicKeyInfo
        return base64.b64encode(self.key.public_key().public_bytes(DER, spki)).decode()

    def sign(self, body: bytes) -> str:
        return base64.b64encode(self.key.sign(body, padding.PKCS1v15(), hashes.SHA256())).decode()

    def signed(self, body: bytes, signature: str) -> bool:
        try:
            raw = base64.b64decode(signature, validate=True)
            self.key.public_key().verify(raw, body, padding.PKCS1v15(), hashes.SHA256())
        except (InvalidSignature, ValueError):
            return False
        return True


@cache
def generated_key(name: str) -> KeyPair:
    """Returns a key that is generated once for each name, because generating is slow."""
    return KeyPair(rsa.generate_private_key(public_exponent=65537, key_size=2048))
