"""A store in an S3 bucket."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import datetime
from pathlib import Path
from typing import Any

import boto3
from boto3.exceptions import Boto3Error
from botocore.config import Config
from botocore.exceptions import BotoCoreError, ClientError

from copydetect.settings.stores import StorageSettings
from copydetect.storage.local import LocalStore
from copydetect.storage.store import Damaged, Missing, Unavailable, Undeletable, Unlistable

_PROBE = "access-check"  # an empty object


class S3Store:
    def __init__(self, settings: StorageSettings, cache: Path) -> None:
        self._url = str(settings.url).rstrip("/")
        self._bucket, _, self._prefix = f"{self._url}/".removeprefix("s3://").partition("/")
        self._cache = LocalStore(cache, durable=False)
        config = Config(
            connect_timeout=5,
            retries={"mode": "standard", "total_max_attempts": 3},
            max_pool_connections=64,
        )
        with self._faults():
            self._client = boto3.Session().client(
                "s3",
                endpoint_url=settings.endpoint,
                region_name=settings.region,
                aws_access_key_id=settings.access_key,
                aws_secret_access_key=settings.secret_key and settings.secret_key.get_secret_value(),
                config=config,
            )

    def put(self, key: str, content: bytes | Path) -> None:
        with self._faults():
            if isinstance(content, bytes):
                self._client.put_object(Bucket=self._bucket, Key=self._prefix + key, Body=content)
            else:  # in parts: one request takes 5 GB at most
                self._client.upload_file(str(content), self._bucket, self._prefix + key)

    def get(self, key: str) -> bytes:
        with self._faults():
            return self._open(key).read()

    def local(self, key: str, sha256: str) -> Path:
        with suppress(Missing, Damaged):
            return self._cache.local(key, sha256)
        with self._cache.writing(key) as copy, self._faults():
            copy.writelines(self._open(key).iter_chunks(2**20))
        try:
            return self._cache.local(key, sha256)
        except Damaged:
            raise Damaged(f"{self._url}/{key} is damaged") from None

    def delete(self, key: str) -> None:
        self._cache.delete(key)
        with self._faults():
            answer = self._client.delete_object(Bucket=self._bucket, Key=self._prefix + key)
            if answer.get("DeleteMarker"):  # a versioned bucket has only hidden it
                self._delete_versions(key)

    def keys(self, folder: str) -> Iterator[tuple[str, datetime]]:
        with self._faults():
            for item in self._list(f"{folder}/"):
                yield item["Key"].removeprefix(self._prefix), item["LastModified"]

    def drop_copies(self, folder: str, keep: set[str]) -> None:
        for key, _ in self._cache.keys(folder):
            if key not in keep and not key.endswith(".part"):
                self._cache.delete(key)

    def _open(self, key: str) -> Any:
        try:
            return self._client.get_object(Bucket=self._bucket, Key=self._prefix + key)["Body"]
        except ClientError as error:
            if _code(error) == "NoSuchKey" or (_code(error) == "AccessDenied" and self._is_absent(key)):
                raise Missing(f"{self._url}/{key} is missing") from error
            raise

    def _is_absent(self, refused: str) -> bool:
        """S3 refuses a missing key, as it does a forbidden one, to whoever may not list the whole bucket."""
        with suppress(Unlistable):
            return all(item["Key"] != self._prefix + refused for item in self._list(refused))
        # All that is left to go by is whether a key that does exist can be read.
        probe = {"Bucket": self._bucket, "Key": self._prefix + _PROBE}
        try:
            self._client.head_object(**probe)
        except ClientError:
            self._client.put_object(**probe, Body=b"")
            self._client.get_object(**probe)["Body"].read()
        return True

    def _list(self, start: str) -> Iterator[dict[str, Any]]:
        pages = self._client.get_paginator("list_objects_v2").paginate(Bucket=self._bucket, Prefix=self._prefix + start)
        try:
            for page in pages:
                yield from page.get("Contents", ())
        except ClientError as error:
            if _code(error) != "AccessDenied":
                raise
            raise Unlistable(f"The bucket {self._url} can't be listed: allow s3:ListBucket on it.") from error

    def _delete_versions(self, key: str) -> None:
        name = self._prefix + key
        try:
            pages = list(self._client.get_paginator("list_object_versions").paginate(Bucket=self._bucket, Prefix=name))
            for kind in ("Versions", "DeleteMarkers"):  # the markers last, or an older version would show again
                for version in (item for page in pages for item in page.get(kind, ()) if item["Key"] == name):
                    self._client.delete_object(Bucket=self._bucket, Key=name, VersionId=version["VersionId"])
        except ClientError as error:
            if _code(error) != "AccessDenied":
                raise
            raise Undeletable(
                f"{self._url}/{key} is hidden, but the versioned bucket still holds its bytes: allow "
                "s3:ListBucketVersions and s3:DeleteObjectVersion, lift any Object Lock, and run this again."
            ) from error

    @contextmanager
    def _faults(self) -> Iterator[None]:
        try:
            yield
        except (BotoCoreError, Boto3Error, ClientError, ValueError) as error:  # ValueError: a malformed endpoint
            cause = " ".join(str(error).split())
            raise Unavailable(f"The bucket {self._url} can't be used: {cause}") from error


def _code(error: ClientError) -> str:
    return error.response.get("Error", {}).get("Code", "")
