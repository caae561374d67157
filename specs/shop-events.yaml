description: A shop's events, split by kind, with each order's items in a table of their own
source:
  type: file
  path: data/shop-events.jsonl

fields:
  event_id: { type: string, required: true }
  time: timestamp
  kind: string

tables:
  shop_orders:
    where: kind = 'order'
    fields:
      order_id: { type: integer, required: true }
      total: numeric
    checks:
      total is not negative: total >= 0
  shop_items:
    where: kind = 'order'
    unnest: items
    fields:
      order_id: { type: integer, from: $.order_id }
      position: { type: integer, value: $<unnest.index> }
      sku: string
      qty: integer
      price: numeric
      amount: { expr: qty * price }
  shop_other_events:
    where: kind != 'order'
    fields:
      details: { type: json, remainder: true }

sinks:
  - type: duckdb
    database: out/shop.duckdb

tests:
  - name: a refund is no order
    input: &events |
      {"event_id": "a", "kind": "order", "order_id": 1, "total": "0.50", "items": [{"qty": 3, "price": 0.1}, {"qty": 1, "price": 0.2}]}
      {"event_id": "b", "kind": "order", "order_id": 2, "total": "-5", "items": [{"qty": 1, "price": 5}, {"qty": "some"}]}
      {"event_id": "c", "kind": "view", "page": "/cart"}
    expect:
      table: shop_orders
      rows: [{ order_id: 1, total: 0.5 }]
      rejects: [{ reason: total is not negative }]
  - name: amounts are exact, and an order has all of its items or none
    input: *events
    expect:
      table: shop_items
      rows:
        - { order_id: 1, position: 0, amount: 0.3 }
        - { order_id: 1, position: 1, amount: 0.2 }
      rejects: [{ column: qty }]
  - name: other events keep what no column reads
    input: *events
    expect:
      table: shop_other_events
      rows: [{ event_id: c, details: { page: /cart } }]
