description: Containers' output, from Docker's fluentd logging driver, in a file for each day
source:
  type: forward
  match: docker.**

field_string: container_name, source, log
fields:
  time: { type: timestamp, value: $<source.time> }
  tag: { type: string, value: $<source.tag> }

sinks:
  - type: file
    path: out/containers/$<time.strftime('%Y-%m-%d')>.jsonl

tests:
  - name: an event keeps its own tag and time
    tag: docker.web
    time: 2024-03-01T10:00:00Z
    input: '{"container_name": "/web", "source": "stdout", "log": "ready"}'
    expect:
      rows:
        - { container_name: /web, source: stdout, log: ready, time: 2024-03-01T10:00:00Z, tag: docker.web }
