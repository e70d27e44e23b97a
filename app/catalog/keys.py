"""API keys. Only their hashes are stored; 256 random bits need no salt or slow hash."""

import hashlib
import secrets

from sqlalchemy import select
from sqlalchemy.orm import Session

from app.catalog.tables import ApiKey, new_id, now
from nearword.errors import BadInput, NotFound, quoted

_SHORTEST = 32


def new_secret() -> str:
    return f"nw_{secrets.token_urlsafe(32)}"


def digest(secret: bytes) -> str:
    return hashlib.sha256(secret).hexdigest()


def add(session: Session, name: str, secret: str, read_only: bool) -> ApiKey:
    """Add a key. Adding the same secret again changes nothing, and does not bring back a revoked one."""
    if len(secret) < _SHORTEST:
        raise BadInput(f"A key needs {_SHORTEST} random characters or more. `nearword secrets` makes one.")
    sha256 = digest(secret.encode())
    key = session.scalar(select(ApiKey).filter_by(sha256=sha256))
    key = key or ApiKey(id=new_id("key"), name=name, sha256=sha256, read_only=read_only)
    session.add(key)
    return key


def revoke(session: Session, key_id: str) -> None:
    """Revoke a key. The row stays, so that revoking the last key locks the server rather than opening it."""
    if not (key := session.get(ApiKey, key_id)):
        raise NotFound(f"There is no key {quoted(key_id)}. `nearword keys list` shows their ids.")
    key.revoked_at = key.revoked_at or now()


def every_key(session: Session) -> list[ApiKey]:
    return list(session.scalars(select(ApiKey).order_by(ApiKey.id)))
