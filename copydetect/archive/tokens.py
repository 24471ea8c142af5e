"""Tokens, and the browser sessions opened with them. Secrets are long and random, so one SHA-256 hides them."""

import secrets
from datetime import UTC, datetime, timedelta

import sqlalchemy as sa

from copydetect.archive.database import Database
from copydetect.archive.errors import NotFound
from copydetect.archive.rows import hashed
from copydetect.archive.schema import logins, tokens
from copydetect.archive.values import Login, Role, Token
from copydetect.errors import CopydetectError
from copydetect.photos.claim import check_field

LOGIN_LASTS = timedelta(hours=12)
_VALID = sa.select(tokens).where(tokens.c.revoked_at.is_(None))


class Tokens:
    def __init__(self, database: Database) -> None:
        self._database = database

    def create(self, name: str, role: Role) -> str:
        """Returns the secret, which can't be had again. A name is never reused, as claims and reviews bear it."""
        check_field("A token's name", name)
        if not name.strip() or not name.isprintable():
            raise CopydetectError("A token needs a name of printable characters.")
        secret = f"cd_{secrets.token_urlsafe(32)}"
        with self._database.write() as transaction:
            if transaction.scalar(sa.select(tokens.c.name).where(tokens.c.name == name)):
                raise CopydetectError(f"There is already a token named {name!r}: choose another name.")
            row = {"name": name, "hash": hashed(secret), "role": Role(role).value, "created_at": transaction.now}
            transaction.insert(tokens, [row])
        return secret

    def revoke(self, name: str) -> None:
        with self._database.write() as transaction:
            own = tokens.c.name == name
            if not transaction.scalar(sa.select(tokens.c.name).where(own)):
                raise NotFound(f"There is no token named {name!r}: `copydetect token list` shows them.")
            transaction.execute(
                tokens.update().where(own, tokens.c.revoked_at.is_(None)).values(revoked_at=transaction.now)
            )

    def all(self) -> list[Token]:
        """Oldest first, with the revoked ones."""
        return [_token(row) for row in self._database.rows(sa.select(tokens).order_by(tokens.c.created_at))]

    def verify(self, secret: str) -> Token | None:
        return next(map(_token, self._database.rows(_VALID.where(tokens.c.hash == hashed(secret)))), None)

    def log_in(self, secret: str) -> str | None:
        """The new session's cookie, if the token is valid."""
        if not (token := self.verify(secret)):
            return None
        cookie, csrf = secrets.token_urlsafe(32), secrets.token_urlsafe(32)
        with self._database.write() as transaction:
            transaction.execute(logins.delete().where(logins.c.expires_at <= transaction.now))
            end = transaction.now + LOGIN_LASTS
            transaction.insert(logins, [{"hash": hashed(cookie), "token": token.name, "csrf": csrf, "expires_at": end}])
        return cookie

    def login(self, cookie: str) -> Login | None:
        """None once the session has expired or its token is revoked."""
        query = _VALID.add_columns(logins.c.csrf).join_from(tokens, logins)
        rows = self._database.rows(
            query.where(logins.c.hash == hashed(cookie), logins.c.expires_at > datetime.now(UTC))
        )
        return Login(_token(rows[0]), rows[0].csrf) if rows else None

    def log_out(self, cookie: str) -> None:
        with self._database.write() as transaction:
            transaction.execute(logins.delete().where(logins.c.hash == hashed(cookie)))


def _token(row: sa.Row) -> Token:
    return Token(row.name, Role(row.role), row.created_at, row.revoked_at)
