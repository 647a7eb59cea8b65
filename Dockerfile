# For the CPU:    docker build -t prefect-synth:cpu .
# For NVIDIA:     docker build -t prefect-synth:cuda --build-arg TORCH=cu130 .
# PyTorch's wheels bring their CUDA libraries, so both start from plain Python.
FROM python:3.11-slim

ARG TORCH=cpu
ARG EXTRAS=dask,delta,mysql,postgres,private,s3

# Every job starts in a new container, so it would otherwise compile the modules every time.
RUN --mount=type=bind,target=/source \
    pip install --no-cache-dir uv==0.14.0 \
    && cd /source \
    && uv pip install --system --no-cache --compile-bytecode --torch-backend "$TORCH" \
        --constraint constraints.txt ".[$EXTRAS]"

# A new volume takes its owner from the folder that it covers.
RUN useradd --create-home --uid 1000 synth \
    && install -d -o synth -m 700 /private /mlflow
USER 1000
WORKDIR /home/synth

ENV DO_NOT_TRACK=true \
    GX_ANALYTICS_ENABLED=false \
    MLFLOW_DISABLE_TELEMETRY=true \
    PREFECT_SERVER_ANALYTICS_ENABLED=false

# There is no entry point, as Prefect's workers give the whole command.
CMD ["synth", "--help"]
