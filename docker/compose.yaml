# The distributed stack on one host. docs/runbook.md says how to start it.
# Ports are published on 127.0.0.1 alone: MLflow and the git daemon have no login of their own.
name: copydetect

x-settings: &settings
  COPYDETECT_WORKSPACE: /data
  COPYDETECT_ARCHIVE__URL: postgresql://postgres:${POSTGRES_PASSWORD:?run docker/make-secrets}@postgres:5432/archive
  COPYDETECT_STORAGE__URL: s3://copydetect/archive
  COPYDETECT_STORAGE__ENDPOINT: http://s3:8333
  COPYDETECT_LIFECYCLE__MLFLOW_URL: http://mlflow:5000
  COPYDETECT_LIFECYCLE__MLFLOW_LINK: http://127.0.0.1:${MLFLOW_PORT:-5000}
  COPYDETECT_LIFECYCLE__AIRFLOW_URL: http://airflow:8080
  COPYDETECT_LIFECYCLE__REGISTRY_URL: git://git:9418/datasets.git
  COPYDETECT_LIFECYCLE__DVC_URL: s3://copydetect/datasets
  COPYDETECT_LIFECYCLE__DVC_ENDPOINT: http://s3:8333
  COPYDETECT_LIFECYCLE__INBOX: s3://copydetect/inbox
  COPYDETECT_LIFECYCLE__SHARDS: ${SHARDS:-2}
  AWS_ACCESS_KEY_ID: ${S3_ACCESS_KEY:?run docker/make-secrets}
  AWS_SECRET_ACCESS_KEY: ${S3_SECRET_KEY:?run docker/make-secrets}
  AWS_DEFAULT_REGION: us-east-1

x-airflow-settings: &airflow-settings
  <<: *settings
  AIRFLOW_HOME: /data/airflow
  AIRFLOW_PASSWORD: ${AIRFLOW_PASSWORD:?run docker/make-secrets}
  AIRFLOW__API__BASE_URL: http://127.0.0.1:8080
  AIRFLOW__API__SECRET_KEY: ${AIRFLOW_SECRET_KEY:?run docker/make-secrets}
  AIRFLOW__API_AUTH__JWT_SECRET: ${AIRFLOW_JWT_SECRET:?run docker/make-secrets}
  AIRFLOW__CELERY__BROKER_URL: redis://:${REDIS_PASSWORD:?run docker/make-secrets}@redis:6379/0
  AIRFLOW__CELERY__SYNC_PARALLELISM: "1"
  # A week: Redis hands a task that takes longer than this to a second worker, and training may take days.
  AIRFLOW__CELERY_BROKER_TRANSPORT_OPTIONS__VISIBILITY_TIMEOUT: "604800"
  AIRFLOW__CORE__ALLOWED_DESERIALIZATION_CLASSES: airflow.* pipelines.references.*
  AIRFLOW__CORE__DAGBAG_IMPORT_TIMEOUT: "120"
  AIRFLOW__CORE__DAGS_ARE_PAUSED_AT_CREATION: "false"
  AIRFLOW__CORE__DAGS_FOLDER: /opt/copydetect/dags
  AIRFLOW__CORE__EXECUTION_API_SERVER_URL: http://airflow:8080/execution/
  AIRFLOW__CORE__EXECUTOR: CeleryExecutor
  AIRFLOW__CORE__LOAD_EXAMPLES: "false"
  AIRFLOW__CORE__SIMPLE_AUTH_MANAGER_PASSWORDS_FILE: /data/passwords.json
  AIRFLOW__CORE__SIMPLE_AUTH_MANAGER_USERS: admin:admin
  AIRFLOW__DAG_PROCESSOR__DAG_FILE_PROCESSOR_TIMEOUT: "180"
  AIRFLOW__DAG_PROCESSOR__MIN_FILE_PROCESS_INTERVAL: "600"
  AIRFLOW__DATABASE__SQL_ALCHEMY_CONN: postgresql+psycopg://postgres:${POSTGRES_PASSWORD:?}@postgres:5432/airflow
  AIRFLOW__LOGGING__JSON_LOGS: "true"
  # A week again: a task may wait behind a training. By default, one that finds no worker in half an hour fails for good.
  AIRFLOW__SCHEDULER__TASK_QUEUED_TIMEOUT: "604800"

x-health: &health
  interval: 15s
  timeout: 60s
  retries: 5
  start_period: 2m

# `prepare` alone builds this image: builds that write one tag at once can fail.
x-image: &image
  image: copydetect:cpu
  pull_policy: never
  init: true
  restart: unless-stopped

x-airflow: &airflow
  <<: *image
  environment: *airflow-settings
  depends_on:
    prepare: { condition: service_completed_successfully }
    redis: { condition: service_healthy }

# Each has a fixed hostname, since Airflow asks the host that ran a task for its log.
x-worker: &worker
  <<: *airflow
  stop_grace_period: 5m # Celery lets its tasks end first. One that takes longer is killed, and tried again
  depends_on:
    airflow: { condition: service_healthy }
    git: { condition: service_healthy }
    mlflow: { condition: service_healthy }
  healthcheck:
    <<: *health
    test: celery --app airflow.providers.celery.executors.celery_executor.app inspect ping --destination "celery@$$(hostname)"

services:
  postgres:
    image: postgres:15
    restart: unless-stopped
    environment:
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?}
    command: [postgres, --port=5432, --max_connections=300]
    volumes: [postgres:/var/lib/postgresql/data]
    healthcheck: { <<: *health, test: pg_isready --host=127.0.0.1 --port=5432 }

  redis:
    image: redis:7
    restart: unless-stopped
    environment:
      REDISCLI_AUTH: ${REDIS_PASSWORD:?}
    command: [redis-server, --port, "6379", --bind, 0.0.0.0, --dir, /data, --requirepass, "${REDIS_PASSWORD:?}"]
    volumes: [redis:/data]
    healthcheck: { <<: *health, test: redis-cli -p 6379 ping | grep PONG }

  s3:
    image: chrislusf/seaweedfs:4.18
    restart: unless-stopped
    environment:
      AWS_ACCESS_KEY_ID: ${S3_ACCESS_KEY:?}
      AWS_SECRET_ACCESS_KEY: ${S3_SECRET_KEY:?}
    # Only the S3 gateway asks for a key, so SeaweedFS's other servers stay inside the container.
    command:
      - server
      - -dir=/data
      - -ip=127.0.0.1
      - -master.telemetry=false
      - -master.volumeSizeLimitMB=1024
      - -volume.max=0
      - -s3
      - -s3.ip.bind=0.0.0.0
      - -s3.port=8333
      - -s3.port.iceberg=0
    ports: [127.0.0.1:8333:8333]
    volumes: [s3:/data]
    healthcheck: { <<: *health, test: "curl --fail --silent http://127.0.0.1:8333/healthz" }

  git:
    <<: *image
    command:
      - sh
      - -c
      - >-
        git init --quiet --bare --initial-branch=main /data/datasets.git &&
        exec git daemon --base-path=/data --export-all --enable=receive-pack --reuseaddr --listen=0.0.0.0 --port=9418
    ports: [127.0.0.1:9418:9418]
    volumes: [git:/data]
    healthcheck: { <<: *health, test: "git ls-remote git://127.0.0.1:9418/datasets.git" }

  prepare:
    <<: *image
    build: { context: .., dockerfile: docker/Dockerfile }
    restart: on-failure:3
    environment: *airflow-settings
    command: [sh, -c, python /opt/copydetect/docker/prepare.py && airflow db migrate]
    depends_on:
      postgres: { condition: service_healthy }
      s3: { condition: service_healthy }

  mlflow:
    <<: *image
    environment:
      AWS_ACCESS_KEY_ID: ${S3_ACCESS_KEY:?}
      AWS_SECRET_ACCESS_KEY: ${S3_SECRET_KEY:?}
      AWS_DEFAULT_REGION: us-east-1
      MLFLOW_BACKEND_STORE_URI: postgresql+psycopg2://postgres:${POSTGRES_PASSWORD:?}@postgres:5432/mlflow
      MLFLOW_DISABLE_TELEMETRY: "true"
      MLFLOW_S3_ENDPOINT_URL: http://s3:8333
      MLFLOW_SERVER_ENABLE_JOB_EXECUTION: "false"
    command:
      - mlflow
      - server
      - --host=0.0.0.0
      - --port=5000
      - --workers=1
      - --artifacts-destination=s3://copydetect/mlflow
      - --allowed-hosts=mlflow:5000,127.0.0.1:5000,127.0.0.1:${MLFLOW_PORT:-5000},localhost:${MLFLOW_PORT:-5000}
    ports: ["127.0.0.1:${MLFLOW_PORT:-5000}:5000"]
    depends_on:
      prepare: { condition: service_completed_successfully }
    healthcheck: { <<: *health, test: "curl --fail --silent http://127.0.0.1:5000/health" }

  airflow:
    <<: *airflow
    command:
      - sh
      - -c
      - >-
        umask 077 && printf '{"admin": "%s"}' "$$AIRFLOW_PASSWORD" > /data/passwords.json &&
        exec airflow api-server --host=0.0.0.0 --port=8080
    ports: [127.0.0.1:8080:8080]
    healthcheck: { <<: *health, test: "curl --fail --silent http://127.0.0.1:8080/api/v2/monitor/health" }

  scheduler:
    <<: *airflow
    command: [airflow, scheduler, --skip-serve-logs]
    healthcheck: { <<: *health, test: airflow jobs check --job-type SchedulerJob --local }

  dag-processor:
    <<: *airflow
    command: [airflow, dag-processor]
    healthcheck: { <<: *health, test: airflow jobs check --job-type DagProcessorJob --local }

  worker:
    <<: *worker
    hostname: worker
    # A slot more than SHARDS, so that a rollback never waits for the building of an index.
    command: [airflow, celery, worker, --queues=default, --concurrency=3]
    volumes: [worker:/data]

  # One of the next two serves the gpu queue: COMPOSE_PROFILES in .env says which.
  cpu-trainer:
    <<: *worker
    profiles: [cpu]
    hostname: cpu-trainer
    command: [airflow, celery, worker, --queues=gpu, --concurrency=2]
    volumes: [trainer:/data]

  gpu-trainer:
    <<: *worker
    profiles: [gpu]
    hostname: gpu-trainer
    image: copydetect:cuda
    build: { context: .., dockerfile: docker/Dockerfile, args: { TORCH: cu130 } }
    environment:
      <<: *airflow-settings
      COPYDETECT_DETECTION__DEVICE: cuda
      # Even for one GPU: a Celery task's own process may not start the loader's workers.
      COPYDETECT_LIFECYCLE__TORCHRUN: '["--standalone", "--nproc-per-node=gpu"]'
    command: [airflow, celery, worker, --queues=gpu, --concurrency=2]
    volumes: [trainer:/data]
    shm_size: 8gb
    deploy:
      resources:
        reservations:
          devices: [{ driver: nvidia, count: all, capabilities: [gpu] }]

  service:
    <<: *image
    environment: *settings
    command: [copydetect, serve, --host=0.0.0.0, --port=8000]
    ports: [127.0.0.1:8000-8001:8000]
    deploy: { replicas: 2 }
    depends_on:
      prepare: { condition: service_completed_successfully }
    healthcheck: { <<: *health, test: "curl --fail --silent http://127.0.0.1:8000/healthz" }

volumes:
  git:
  postgres:
  redis:
  s3:
  trainer:
  worker:
