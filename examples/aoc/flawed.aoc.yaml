contract_version: 0.1.0
app:
  id: example.refund-desk
  purpose: Looks up orders and refunds them for a shop's customers.
contexts:
  - id: ctx.order
    label: Order
actions:
  - id: action.lookup-order
    label: Look up an order
    effect_class: read_only
    gate: none
  - id: action.issue-refund
    label: Refund an order
    effect_class: irreversible
    gate: authorization_required
    cooldwon: {window_minutes: 15}
human_ask:
  channel: in_app
receipts: [proposed, approved, refused, executed]
provenance:
  author: Refund desk example
  generated_at: 2026-06-13T09:30:00Z
