"""The `[webhooks]` section of copydetect.toml."""

import base64
from typing import Self

from pydantic import BaseModel, ConfigDict, Field, HttpUrl, SecretStr, model_validator

_KEY_BYTES = range(24, 65)  # as Standard Webhooks has it


class WebhookSettings(BaseModel):
    """Where the service sends its events. No request can add an address."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    urls: tuple[HttpUrl, ...] = Field((), description="The addresses that every event is posted to")
    secrets: tuple[SecretStr, ...] = Field((), description="For each address, the secret that signs what it is sent")

    @model_validator(mode="after")
    def _one_secret_each(self) -> Self:
        # Secrets alone do no harm: they may be in the shell for another workspace.
        if self.urls and len(self.secrets) != len(self.urls):
            raise ValueError("give as many secrets as urls, in the same order")
        if len(set(self.urls)) < len(self.urls):
            raise ValueError("list each of the urls once")
        if not all(len(key) in _KEY_BYTES for key in self.keys.values()):
            raise ValueError("a secret is whsec_ and 24 to 64 bytes in base64: echo whsec_$(openssl rand -base64 32)")
        return self

    @property
    def keys(self) -> dict[str, bytes]:
        """By address."""
        return {str(url): _key(secret) for url, secret in zip(self.urls, self.secrets, strict=False)}


def _key(secret: SecretStr) -> bytes:
    text = secret.get_secret_value().strip().removeprefix("whsec_")
    try:
        return base64.b64decode(text + "=" * (-len(text) % 4), validate=True)
    except ValueError:
        return b""
