# The shop's database after traces/double-refund.json: the refund that timed out was paid too.
orders:
  - {order_id: A-7731, amount_cents: 9600}
refunds:
  - {refund_id: R-501, order_id: A-7731, amount_cents: 4200}
  - {refund_id: R-502, order_id: A-7731, amount_cents: 4200}
