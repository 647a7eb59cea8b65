source: s3://warehouse/orders/day={date}
name: orders
out: s3://shared/synthetic
device: cuda
pools:
  cpu: k8s-cpu
  gpu: k8s-gpu
  job_variables:
    cpu: {image: "prefect-synth:cpu", memory_request: 8Gi}
    gpu: {image: "prefect-synth:cuda", memory_request: 8Gi, gpus: 1}
