source: /data/orders.parquet
out: /data/releases
device: cuda
pools:
  cpu: docker-cpu
  gpu: docker-gpu
  job_variables:
    cpu:
      image: "prefect-synth:cpu"
      auto_remove: true
      volumes: ["/data:/data", "synth-private:/private"]
      env:
        SYNTH_ARTIFACTS: /private/artifacts
        MLFLOW_TRACKING_URI: https://mlflow.example.org
        MLFLOW_TRACKING_USERNAME: synth
        MLFLOW_TRACKING_PASSWORD: "{{ prefect.blocks.secret.mlflow-password }}"
    gpu:
      image: "prefect-synth:cuda"
      auto_remove: true
      volumes: ["synth-private:/private"]
      container_create_kwargs:
        device_requests: [{Count: 1, Capabilities: [[gpu]]}]
