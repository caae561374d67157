# To try it, load data/orders.sql into MySQL or PostgreSQL, and set SHOP_URL.
description: Each new version of an order, from the shop's database into a file for each month
source:
  type: sql
  url: $<env.SHOP_URL>
  table: orders
  cursor: updated_at

fields:
  id: { type: integer, required: true }
  updated_at: timestamp
  status: string
  total: numeric

sinks:
  - type: file
    path: out/orders-$<updated_at.strftime('%Y-%m')>.csv

tests:
  - name: ids, prices and microseconds stay exact
    input: |
      {"id": 9007199254740993, "updated_at": "2025-03-01 10:00:00.123456", "status": "paid", "total": 19.90}
    expect:
      - { id: 9007199254740993, updated_at: "2025-03-01T10:00:00.123456Z", status: paid, total: "19.9" }
