# Prefect on PostgreSQL, MLflow and both workers, on one machine: see docs/how-to/containers.md.
name: prefect-synth

x-synth: &synth
  image: prefect-synth:cpu
  pull_policy: never
  init: true
  restart: unless-stopped

x-worker: &worker
  <<: *synth
  environment:
    PREFECT_API_URL: http://prefect:4200/api
    PREFECT_API_AUTH_STRING: synth:${PREFECT_PASSWORD:?set it in .env}
    PREFECT_UI_URL: http://127.0.0.1:4200
    MLFLOW_TRACKING_URI: http://mlflow:4201
    SYNTH_MLFLOW_UI_URL: http://127.0.0.1:4201
    SYNTH_ARTIFACTS: /private/artifacts
  depends_on:
    prefect: {condition: service_healthy}
    mlflow: {condition: service_healthy}

x-health: &health
  interval: 10s
  start_period: 3m

services:
  postgres:
    image: postgres:17
    restart: unless-stopped
    environment:
      POSTGRES_USER: prefect
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?set it in .env}
    volumes: [postgres:/var/lib/postgresql/data]
    healthcheck:
      <<: *health
      test: [CMD, pg_isready, --host, 127.0.0.1, --port, "5432", --username, prefect]

  prefect:
    <<: *synth
    command: prefect server start --host 0.0.0.0 --port 4200
    environment:
      PREFECT_SERVER_DATABASE_CONNECTION_URL: postgresql+asyncpg://prefect:${POSTGRES_PASSWORD}@postgres:5432/prefect
      PREFECT_SERVER_API_AUTH_STRING: synth:${PREFECT_PASSWORD}
      PREFECT_SERVER_API_CORS_ALLOWED_ORIGINS: http://127.0.0.1:4200
      PREFECT_SERVER_UI_API_URL: /api
      PREFECT_SERVER_UI_STATIC_DIRECTORY: /home/synth/ui
    ports: ["127.0.0.1:4200:4200"]
    depends_on:
      postgres: {condition: service_healthy}
    healthcheck:
      <<: *health
      test: [CMD, python, -c, "import urllib.request as r; r.urlopen('http://127.0.0.1:4200/api/health')"]

  mlflow:
    <<: *synth
    command: >-
      mlflow server --host 0.0.0.0 --port 4201 --workers 1
      --allowed-hosts mlflow:4201,127.0.0.1:4201,localhost:4201
      --backend-store-uri sqlite:////mlflow/mlflow.db --artifacts-destination /mlflow/files
    environment:
      MLFLOW_SERVER_ENABLE_JOB_EXECUTION: "false"
      MLFLOW_ENABLE_AI_GATEWAY: "false"
      MLFLOW_ENABLE_ASSISTANT_SANDBOX: "true"
    ports: ["127.0.0.1:4201:4201"]
    volumes: [mlflow:/mlflow]
    healthcheck:
      <<: *health
      test: [CMD, python, -c, "import urllib.request as r; r.urlopen('http://127.0.0.1:4201/health')"]

  cpu:
    <<: *worker
    command: prefect worker start --pool cpu --type process --limit 4 --install-policy never
    volumes: [private:/private, "${SYNTH_DATA:?set it in .env}:/data"]

  gpu:
    <<: *worker
    command: prefect worker start --pool gpu --type process --limit 1 --install-policy never
    volumes: [private:/private]

volumes:
  postgres:
  mlflow:
  private:
