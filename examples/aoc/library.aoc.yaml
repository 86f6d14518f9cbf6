contract_version: "0.1.0"
app:
  id: example.library
  purpose: Lends books, and collects fines.
contexts:
  - id: ctx.catalogue
    label: Catalogue
    description: Every title, and where its copies are.
actions:
  - id: action.find-book
    label: Find a book
    effect_class: read_only
    gate: none
  - id: action.renew-loan
    label: Renew a loan
    effect_class: reversible_internal
    gate: preview
    cooldown: {window_minutes: 60}
  - id: action.send-reminder
    label: Send a reminder
    effect_class: external
    gate: review_required
  - id: action.charge-fine
    label: Charge a fine
    effect_class: irreversible
    gate: authorization_required
    inputs:
      type: object
      properties:
        cents: {$ref: "#/$defs/cents"}
      required: [cents]
      $defs:
        cents: {type: integer, minimum: 1}
  - id: action.erase-member
    label: Erase a member
    effect_class: irreversible
    gate: forbidden
human_ask:
  channel: out_of_band
receipts: [proposed, approved, refused, executed, outcome_recorded]
provenance:
  author: upheld
  generated_at: "2027-01-04T00:00:00Z"
  generator: example
