# A production layout: a daily export on S3, trained on a GPU machine and sampled on Dask.
source: s3://warehouse/orders/day={date}
name: orders
out: s3://shared/synthetic
rows: 20_000_000
target: returned
device: cuda
max_minutes: 30
schedule: {cron: "30 4 * * 1-5", timezone: America/New_York}
pools: {cpu: cpu, gpu: gpu, wait_minutes: 20}
dask: tcp://dask-scheduler:8786
keep: 30

protection: {person: customer_id, min_rows: 10}
columns:
  order_id: key
  contact: email
  delivery_note: drop
  income_band: {sensitive: true}

rules:
  - {sum: [net, tax], equals: gross}
  - {range: quantity, min: 1}
  - {combination: [state, city]}
