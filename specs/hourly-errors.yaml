description: Requests, errors and latency for each service, appended as each hour closes
timezone: Europe/Berlin
source:
  type: file
  path: data/requests.jsonl
  follow: true

fields:
  time: timestamp
  service: string
  status: integer
  millis: float

aggregate:
  window: { field: time, size: 1h, grace: 5m }
  group_by: [service]
  measures:
    requests: count
    errors: { count: true, where: { status: { gte: 500 } } }
    error_rate: { ratio: [errors, requests] }
    p95_millis: { percentile: millis, p: 95 }
  order_by: [requests desc]

sinks:
  - type: file
    path: out/hourly-errors-$<window_start.strftime('%Y-%m')>.csv

tests:
  - name: each hour has its own rows, in whatever order the requests came
    input: |
      {"time": "2025-06-02T10:00:00+02:00", "service": "cart", "status": 200, "millis": 8}
      {"time": "2025-06-02T09:10:00+02:00", "service": "cart", "status": 503, "millis": 900.5}
      {"time": "2025-06-02T09:59:59+02:00", "service": "cart", "status": 200, "millis": 12}
    expect:
      - { window_start: "2025-06-02T07:00:00Z", service: cart, requests: 2, errors: 1, error_rate: 0.5, p95_millis: 900.5 }
      - { window_start: "2025-06-02T08:00:00Z", service: cart, requests: 1, errors: 0, error_rate: 0, p95_millis: 8 }
