"""Keys in the database. A revoked key keeps its row, which shows that a key has been made."""

import hashlib
import secrets
from datetime import datetime

from pydantic import BaseModel, ConfigDict, Field
from sqlalchemy import func, select, update
from sqlalchemy.exc import IntegrityError
from sqlalchemy.orm import Session

from service.access.roles import Role
from service.clock import now
from service.errors import Conflict, NotFound
from service.names import Name, is_name
from service.records import KeyRecord


class KeyRequest(BaseModel):
    model_config = ConfigDict(extra="forbid")

    name: Name = Field(description="Who or what holds the key. Unique among unrevoked keys.")
    role: Role


class KeyView(BaseModel):
    model_config = ConfigDict(from_attributes=True)

    id: str
    name: str
    role: Role
    created_at: datetime
    revoked_at: datetime | None


class NewKey(KeyView):
    key: str = Field(repr=False, description="Shown only now: just its hash is stored.")


def digest_of(key: bytes) -> str:
    """A fast hash is enough, since 256 random bits cannot be guessed."""
    return hashlib.sha256(key).hexdigest()


def create(session: Session, request: KeyRequest) -> NewKey:
    key = f"ts_{secrets.token_urlsafe(32)}"
    record = KeyRecord(name=request.name, role=request.role, sha256=digest_of(key.encode()))
    session.add(record)
    try:
        session.flush()
    except IntegrityError:
        raise Conflict(
            f"A key named '{request.name}' is in use; choose another name, or revoke it first."
        ) from None
    return NewKey(key=key, **dict(KeyView.model_validate(record)))


def revoke(session: Session, key: str) -> None:
    """By id or by name. Revoking again changes nothing."""
    if is_name(key):
        for column in (KeyRecord.id, KeyRecord.name):
            revoked = (
                update(KeyRecord)
                .where(column == key)
                .values(revoked_at=func.coalesce(KeyRecord.revoked_at, now()))
            )
            if session.scalars(revoked.returning(KeyRecord.id)).all():
                return
    # The text is not repeated, in case it is the secret itself.
    raise NotFound("No key has this id or name; the list of keys shows both.")


def unrevoked(session: Session) -> list[tuple[str, str, Role]]:
    """Each one's digest, name and role."""
    keys = session.scalars(select(KeyRecord).filter_by(revoked_at=None))
    return [(key.sha256, key.name, Role(key.role)) for key in keys]


def any_made(session: Session) -> bool:
    return session.scalar(select(KeyRecord.number).limit(1)) is not None
