description: Copies each new row of a MySQL table into MaxCompute, going by its id
source:
  type: sql
  url: $<env.MYSQL_URL>
  table: test_table
  cursor: id
  interval: 10s
  follow: true

field_integer: id
field_string: [field1, field2, field3]

sinks:
  - type: maxcompute
    endpoint: $<env.ODPS_ENDPOINT>
    access_id: $<env.ODPS_ACCESS_ID>
    access_key: $<env.ODPS_ACCESS_KEY>
    project: logs
    table: mysql_data
