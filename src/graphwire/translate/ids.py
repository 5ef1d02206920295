"""Short ids that come out the same whenever the same thing happens again."""

from base64 import urlsafe_b64encode
from hashlib import blake2b


def digest(*parts: object, payload: bytes = b"") -> str:
    name = "\0".join(map(str, parts)).encode(errors="surrogatepass")
    return urlsafe_b64encode(blake2b(name + payload, digest_size=9).digest()).decode()
