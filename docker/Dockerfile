# The one image of Airflow, MLflow and the service. Build it from the repository's root.
# TORCH=cu130 gives the CUDA image: torch's wheels bring CUDA's libraries, and the host lends its driver.
FROM python:3.11-slim-bookworm
ARG TORCH=cpu

RUN apt-get update \
    && apt-get install --yes --no-install-recommends curl fonts-noto-cjk git libmagic1 \
    && rm -rf /var/lib/apt/lists/* \
    && useradd --create-home --uid 1000 copydetect \
    && install --directory --owner copydetect /data

WORKDIR /opt/copydetect
COPY pyproject.toml requirements.txt ./
RUN pip install --no-cache-dir --constraint requirements.txt uv \
    && uv pip install --system --no-cache --compile-bytecode --torch-backend "$TORCH" \
        --constraint requirements.txt --requirement pyproject.toml --all-extras
COPY . .
RUN uv pip install --system --no-cache --compile-bytecode --no-deps .

USER copydetect
WORKDIR /data
CMD ["copydetect", "serve", "--host=0.0.0.0"]
