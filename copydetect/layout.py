"""The names in a release's folder, and the starter's place. They stand apart from `release`, which loads torch."""

from pathlib import Path

ENCODER = "encoder.json"
LOCATOR = "locator.safetensors"
EMBEDDING = "embedding.safetensors"
NORMALISATION = "normalisation.safetensors"
ENCODER_FILES = (ENCODER, LOCATOR, EMBEDDING, NORMALISATION)
RELEASE = "release.json"
EXAMINER = "examiner.safetensors"
STARTER = Path(__file__).with_name("release") / "starter"
