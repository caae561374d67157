description: Follows an nginx log into a MaxCompute table, one partition a day
timezone: Asia/Shanghai
source:
  type: file
  path: data/nginx.log
  format: nginx
  follow: true

field_string: [remote, method, path, agent]
field_integer: [code, size]
fields:
  time: { type: timestamp, output: false }

sinks:
  - type: maxcompute
    endpoint: $<env.ODPS_ENDPOINT>
    access_id: $<env.ODPS_ACCESS_ID>
    access_key: $<env.ODPS_ACCESS_KEY>
    project: logs
    table: nginx_log
    partition:
      ctime: $<time.strftime('%Y%m%d')>
