"""FAISS, over the vectors handed to it: exact for the latest, compressed shards for the rest."""

from copydetect.index.batch import Batch
from copydetect.index.building import CONTENT, DEPTH, build_shard, training_size
from copydetect.index.search import Index

__all__ = ["CONTENT", "DEPTH", "Batch", "Index", "build_shard", "training_size"]
