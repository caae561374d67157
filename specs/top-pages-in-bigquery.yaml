description: Each day's ten busiest pages, worked out inside BigQuery by `rowcast submit --engine bigquery`
timezone: Asia/Tokyo
source:
  type: bigquery
  project: example-project
  dataset: logs
  table: access
  max_bytes_billed: 10GB

fields:
  time: timestamp
  path: string
  code: integer

aggregate:
  window: { field: time, size: 1d }
  group_by: [path]
  measures:
    requests: count
    errors: { count: true, where: { code: { gte: 500 } } }
    error_rate: { ratio: [errors, requests] }
  order_by: [requests desc]
  limit: 10

sinks:
  - type: file
    path: out/top-pages.csv

tests:
  - name: a day begins at midnight in Tokyo
    input:
      - '{"time": "2024-03-31T14:59:59Z", "path": "/", "code": 200}'
      - '{"time": "2024-03-31T15:00:00Z", "path": "/", "code": 200}'
      - '{"time": "2024-03-31T15:00:01Z", "path": "/", "code": 503}'
    expect:
      - { window_start: "2024-03-30T15:00:00Z", requests: 1, error_rate: 0 }
      - { window_start: "2024-03-31T15:00:00Z", requests: 2, error_rate: 0.5 }
