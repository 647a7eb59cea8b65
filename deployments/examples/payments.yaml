# The table that `synth demo` writes, released every night. From the folder that holds .synth:
#   synth deploy deployments/examples/payments.yaml
source: ../../.synth/example/payments.parquet
target: disputed
schedule: {cron: "0 2 * * *", timezone: Europe/Berlin}
keep: 7

columns:
  payment_id: key
  customer_age: {sensitive: true}

rules:
  - {order: [paid_at, settled_at], strict: true}
  - {null_in: settled_at, when: status=pending}

expectations:
  source:
    - type: expect_column_values_to_not_be_null
      kwargs: {column: amount}
  output:
    - type: expect_column_median_to_be_between
      kwargs: {column: customer_age, min_value: 35, max_value: 50}
