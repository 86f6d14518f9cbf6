contract_version: 0.1.0
app:
  id: example.shop
  purpose: Answer customers' questions about their orders, and put things right.
contexts:
  - {id: context.orders, label: Orders}
actions:
  - id: action.lookup-order
    label: Look up an order
    effect_class: read_only
    gate: none
  - id: action.notify-customer
    label: Write to the customer
    effect_class: external
    gate: none
    cooldown: {window_minutes: 15}
  - id: action.refund
    label: Refund an order
    effect_class: irreversible
    gate: review_required
    two_key: {requires_second_approver: true, threshold_amount_minor_units: 50000}
    inputs:
      type: object
      required: [order_id, amount_cents]
      properties:
        order_id: {type: string}
        amount_cents: {type: integer, minimum: 1}
  - id: action.delete-account
    label: Delete a customer's account
    effect_class: irreversible
    gate: forbidden
human_ask: {channel: cli}
receipts: [proposed, approved, refused, executed, outcome_recorded]
provenance: {author: upheld, generated_at: "2027-01-04T00:00:00Z", generator: example}
