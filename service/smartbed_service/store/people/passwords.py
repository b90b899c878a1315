"""Passwords: the rule for a new one, and Argon2id."""

import unicodedata

from argon2 import PasswordHasher
from argon2.exceptions import VerificationError

from smartbed_service.care.errors import InvalidError

MIN_PASSWORD_LENGTH = 12
MAX_PASSWORD_LENGTH = 256

# One lane, so that signing in never takes every core from the beds.
_hasher = PasswordHasher(parallelism=1)


def hash_password(password: str) -> str:
    """The hash to store for a new password. It takes a tenth of a second, on purpose."""
    if not MIN_PASSWORD_LENGTH <= len(password) <= MAX_PASSWORD_LENGTH:
        raise InvalidError(
            f"a password needs {MIN_PASSWORD_LENGTH} to {MAX_PASSWORD_LENGTH} characters"
        )
    return _hasher.hash(_as_bytes(password))


def password_matches(password: str, stored_hash: str | None) -> bool:
    """With no hash it takes as long to say no, so that timing does not tell which names exist."""
    if stored_hash is None:
        _hasher.hash(_as_bytes(password))
        return False
    try:
        return _hasher.verify(stored_hash, _as_bytes(password))
    except VerificationError:
        return False


def _as_bytes(password: str) -> bytes:
    # Keyboards differ in how they send the same accented letter.
    return unicodedata.normalize("NFKC", password).encode(errors="surrogatepass")
