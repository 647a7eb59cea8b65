# Laid over compose.yaml, this gives the training worker an NVIDIA GPU.
services:
  gpu:
    image: prefect-synth:cuda
    deploy:
      resources:
        reservations:
          devices: [{driver: nvidia, count: 1, capabilities: [gpu]}]
