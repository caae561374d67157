CREATE TABLE orders (
  id BIGINT PRIMARY KEY,
  updated_at TIMESTAMP(6) NOT NULL,
  status VARCHAR(20) NOT NULL,
  total DECIMAL(12, 2) NOT NULL
);
CREATE INDEX orders_by_change ON orders (updated_at, id);
INSERT INTO orders VALUES
  (1001, '2025-03-10 09:12:44.250000', 'shipped', 42.00),
  (1002, '2025-03-10 09:12:44.250000', 'paid', 19.90),
  (1003, '2025-04-12 17:30:02.000981', 'refunded', 1280.55);
