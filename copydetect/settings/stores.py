"""Where the archive keeps its rows and its files, and how its index grows."""

from pydantic import BaseModel, ConfigDict, Field, SecretStr


class ArchiveSettings(BaseModel):
    """The `[archive]` section."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    url: str | None = Field(
        None, repr=False, description="A `postgresql://` or `sqlite:///` address. Unset: SQLite under `var/archive`"
    )
    starter: bool = Field(True, description="Whether a new archive begins with the starter release live")
    retention_days: int | None = Field(None, gt=0, description="Forget claims' photos after this many days")


class StorageSettings(BaseModel):
    """The `[storage]` section: photos, releases and index files."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    url: str | None = Field(None, description="`s3://bucket/prefix` or a folder. Unset: `var/archive/files`")
    endpoint: str | None = Field(None, description="The address of an S3 server other than Amazon's")
    region: str | None = Field(None, description="The bucket's region")
    access_key: str | None = Field(None, description="Unset: the usual AWS variables, files and roles")
    secret_key: SecretStr | None = Field(None, description="The secret of `access_key`")


class IndexSettings(BaseModel):
    """The `[index]` section."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    exact_up_to: int = Field(
        2000, ge=100, description="Photos searched exactly; beyond that they move into compressed shards"
    )
    recall: float = Field(0.98, gt=0, le=1, description="The share of exact search's sources that a shard must find")
    shard_size: int = Field(2_000_000, ge=100, description="The most photos in one shard")
