"""Short ids that come out the same whenever the same thing happens again."""

from binascii import b2a_base64
from hashlib import sha256

_URL_SAFE = bytes.maketrans(b"+/", b"-_")


def digest(*parts: object, payload: bytes = b"") -> str:
    name = "\0".join(map(str, parts)).encode(errors="surrogatepass")
    return b2a_base64(sha256(name + payload).digest())[:12].translate(_URL_SAFE).decode()
