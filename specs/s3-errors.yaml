# To try it with no bucket: rowcast run specs/s3-errors.yaml --local --input specs/data/access.log
description: The failed requests among the access logs in a bucket, written back to it as Parquet
source:
  type: s3
  bucket: log-backup
  prefix: apache_access_log/
  format: apache

field_timestamp: time
field_string: [method, path]
field_integer: code
where: { code: { gte: 400 } }

sinks:
  - type: s3
    bucket: log-backup
    prefix: errors/day=$<time.strftime('%Y-%m-%d')>/
    format: parquet

tests:
  - name: only a failed request is kept
    input: |
      192.0.2.1 - - [01/Jun/2025:10:00:00 +0000] "GET / HTTP/1.1" 200 512 "-" "curl/8.5.0"
      192.0.2.1 - - [01/Jun/2025:10:00:01 +0000] "GET /gone HTTP/1.1" 404 0 "-" "curl/8.5.0"
    expect:
      filtered: 1
      destinations: [errors/day=2025-06-01/]
