"""A real S3 server, whose buckets' policies the tests choose."""

import json
import os
import time
import uuid
from contextlib import contextmanager, suppress

import pytest

from copydetect.settings.stores import StorageSettings
from copydetect.storage import open_store
from pipelines.servers.processes import HOST, START_SECONDS, Processes, free_port

REGION = "eu-north-1"
KEYS = {"access_key": "ours", "secret_key": "our-secret"}


@pytest.fixture(scope="module")
def s3(need, tmp_path_factory):
    """A client. The environment has no credentials, and no address but this server's."""
    import boto3
    from botocore.exceptions import BotoCoreError, ClientError

    folder, port = tmp_path_factory.mktemp("s3"), free_port()
    inner = [f"-{server}.port{kind}" for server in ("master", "volume", "filer") for kind in ("", ".grpc")]
    command = [need("weed"), "server", "-dir=.", f"-ip={HOST}", f"-ip.bind={HOST}", "-master.telemetry=false"]
    command += ["-master.volumeSizeLimitMB=16", "-volume.max=500", "-s3", f"-s3.port={port}", "-s3.port.iceberg=0"]
    command += [f"{flag}={free_port()}" for flag in [*inner, "-s3.port.grpc"]]
    endpoint = f"http://{HOST}:{port}"
    with pytest.MonkeyPatch.context() as patch, Processes(folder / "logs") as processes:
        for name in [name for name in os.environ if name.startswith("AWS_")]:
            patch.delenv(name)
        for name in ("AWS_CONFIG_FILE", "AWS_SHARED_CREDENTIALS_FILE"):
            patch.setenv(name, str(folder / "none"))
        patch.setenv("AWS_EC2_METADATA_DISABLED", "true")
        patch.setenv("AWS_ENDPOINT_URL", endpoint)
        patch.setenv("no_proxy", HOST)
        keys = {"aws_access_key_id": KEYS["access_key"], "aws_secret_access_key": KEYS["secret_key"]}
        processes.start("s3", command, os.environ | {name.upper(): key for name, key in keys.items()}, cwd=folder)
        client = boto3.Session().client("s3", "us-east-1", endpoint_url=endpoint, **keys)
        deadline = time.monotonic() + START_SECONDS
        while True:
            processes.check()
            with suppress(BotoCoreError, ClientError):
                client.list_buckets()
                break
            assert time.monotonic() < deadline, processes.log("s3").read_text()
            time.sleep(0.2)
        yield client


class Bucket:
    def __init__(self, s3, cache):
        self.s3, self.name, self._cache = s3, uuid.uuid4().hex, cache
        s3.create_bucket(Bucket=self.name)

    def versioning(self, status="Enabled"):
        self.s3.put_bucket_versioning(Bucket=self.name, VersioningConfiguration={"Status": status})

    @contextmanager
    def denying(self, **denied):
        """Each keyword is an action, and its value the keys on which it is denied."""
        arn = f"arn:aws:s3:::{self.name}"
        statements = [
            {"Effect": "Deny", "Principal": "*", "Action": f"s3:{action}", "Resource": [arn, f"{arn}/{keys}"]}
            for action, keys in denied.items()
        ]
        policy = json.dumps({"Version": "2012-10-17", "Statement": statements})
        self.s3.put_bucket_policy(Bucket=self.name, Policy=policy)
        yield
        self.s3.delete_bucket_policy(Bucket=self.name)

    def access(self):
        """The `[storage]` section."""
        return {"url": f"s3://{self.name}/archive", "endpoint": self.s3.meta.endpoint_url, "region": REGION, **KEYS}

    def store(self):
        return open_store(StorageSettings(**self.access()), self._cache, self._cache, self._cache)

    def contents(self):
        """Of every version of every object, but for DVC's listings."""
        versions = self.s3.list_object_versions(Bucket=self.name).get("Versions", [])
        return sorted(
            self.s3.get_object(Bucket=self.name, Key=each["Key"], VersionId=each["VersionId"])["Body"].read()
            for each in versions
            if not each["Key"].endswith(".dir")
        )


@pytest.fixture
def bucket(s3, tmp_path):
    return Bucket(s3, tmp_path / "cache")
