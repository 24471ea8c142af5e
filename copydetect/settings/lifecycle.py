"""The `[lifecycle]`, `[gate]` and `[monitor]` sections of copydetect.toml."""

import sys
from typing import Literal

from pydantic import BaseModel, ConfigDict, Field


class LifecycleSettings(BaseModel):
    """Where the lifecycle's services are, and how it uses them. An empty address means embedded in the workspace."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    approval: bool = Field(False, description="A candidate that passed the gate waits in Airflow for a person.")
    torchrun: tuple[str, ...] = Field((), description="torchrun's options for training. Empty trains in one process.")
    shards: int = Field(1, ge=1, description="Mapped tasks that share generation, and re-embedding the archive.")
    dataset_photos: int = Field(50_000, ge=30, description="The archive's photos in a dataset, besides reviewed ones.")
    mlflow_url: str = Field("", description="A remote MLflow server.")
    mlflow_link: str = Field("", description="That server's address in a browser, where it differs.")
    airflow_url: str = Field("", description="A remote Airflow, which `retrain` then triggers.")
    registry_url: str = Field("", description="The git remote of the data registry.")
    dvc_url: str = Field("", description="The DVC remote of the data registry: a folder or s3://bucket/prefix.")
    dvc_endpoint: str = Field("", description="The address of the DVC remote's S3 server, where it isn't AWS.")
    inbox: str = Field("", description="The folder or s3://bucket/prefix where `ingest` finds claim exports.")
    airflow_port: int = Field(8080, ge=1, le=65535, description="Airflow's port under `up`.")
    mlflow_port: int = Field(
        default_factory=lambda: 5001 if sys.platform == "darwin" else 5000,  # on macOS, AirPlay listens on 5000
        ge=1,
        le=65535,
        description="MLflow's port under `up`.",
    )


class GateSettings(BaseModel):
    """What a candidate has to show before it goes live."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    min_micro_ap: float = Field(0.2, ge=0, le=1, description="Floor of µAP on each test set.")
    min_recall_at_ten: float = Field(0.3, ge=0, le=1, description="Floor of recall at ten on each test set.")
    max_honest_flagged: float = Field(0.02, ge=0, le=1, description="Ceiling of the share of honest photos flagged.")
    min_index_recall: float = Field(0.95, ge=0, le=1, description="Floor of the index's recall against exact search.")
    max_slowdown: float = Field(2.0, ge=1, description="Ceiling of median latency, as a multiple of the champion's.")
    free_latency: float = Field(1.0, ge=0, description="Seconds a photo under which no slowdown counts.")
    tolerance: float = Field(0.02, ge=0, le=1, description="A loss against the champion that counts as none.")
    confidence: float = Field(0.95, gt=0.5, lt=1, description="How sure a comparison must be to count.")
    require_better: bool = Field(True, description="New weights must beat the champion, not only equal it.")


class MonitorSettings(BaseModel):
    """When the daily `monitor` DAG calls for retraining."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    days: int = Field(7, ge=1, description="How far back a photo counts as recent.")
    max_drift: float = Field(0.75, ge=0.5, le=1, description="AUC at which recent photos count as drifted.")
    min_recall: float = Field(0.7, ge=0, le=1, description="Floor of recall on freshly edited recent photos.")
    new_reviews: int = Field(200, ge=1, description="Reviews that the champion hasn't had, which call for a refit.")
    preset: Literal["quick", "cpu", "paper"] = Field("cpu", description="For training on drift or low recall.")
