"""Makes the stack's databases and its bucket, where they are missing."""

from urllib.parse import urlsplit

import boto3
import psycopg
from psycopg import sql

from copydetect.settings import Workspace

DATABASES = ("airflow", "mlflow", "archive")


def prepare(workspace: Workspace) -> None:
    archive, storage = workspace.settings.archive, workspace.settings.storage
    with psycopg.connect(archive.url or "", dbname="postgres", autocommit=True) as server:
        present = {name for (name,) in server.execute("SELECT datname FROM pg_database")}
        for name in set(DATABASES) - present:
            server.execute(sql.SQL("CREATE DATABASE {}").format(sql.Identifier(name)))
    s3 = boto3.client(
        "s3",
        storage.region,
        endpoint_url=storage.endpoint,
        aws_access_key_id=storage.access_key,
        aws_secret_access_key=storage.secret_key and storage.secret_key.get_secret_value(),
    )
    bucket = urlsplit(storage.url or "").netloc
    if bucket not in {each["Name"] for each in s3.list_buckets().get("Buckets", [])}:
        s3.create_bucket(Bucket=bucket)


if __name__ == "__main__":
    prepare(Workspace.open())
