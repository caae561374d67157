# rowcast run specs/piped-requests.yaml < specs/data/requests.jsonl
description: The slow requests among JSON lines on standard input, as CSV on standard output
source:
  type: stdin

fields:
  time: timestamp
  service: string
  millis: float
where: { millis: { gte: 500 } }

sinks:
  - type: stdout
    format: csv

tests:
  - name: a quick request is left out
    input: |
      {"time": "2025-06-02T10:00:00Z", "service": "cart", "millis": 8}
      {"time": "2025-06-02T10:00:01Z", "service": "cart", "millis": 900.5}
    expect:
      rows: [{ service: cart, millis: 900.5 }]
