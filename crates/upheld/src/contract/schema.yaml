# The JSON Schema of a contract file, less the wire forms of the rules, which come from the catalogue.
$schema: https://json-schema.org/draft/2020-12/schema
title: upheld contract
type: object
required: [upheld]
additionalProperties: false
properties:
  upheld: {description: The version of the format., const: 1}
  name: {description: A label for the contract., type: string}
  tools:
    description: The agent's tools, or a file of them. An MCP tools/list, a model provider's definitions, or names.
    type: [string, array, object]
  groups:
    description: Names for sets of tools. Rules write them as "@name".
    type: object
    additionalProperties: {$ref: "#/$defs/members"}
  failed_when: {description: True of a result that shows a failure., $ref: "#/$defs/sign"}
  refused_when: {description: True of a result that shows a failure which had no effect., $ref: "#/$defs/sign"}
  constants: {description: Values that conditions read by name., type: object}
  records:
    description: Records that are taken from the run's calls.
    type: object
    additionalProperties: {$ref: "#/$defs/resource"}
  spans:
    description: The attribute names of in-house instrumentation.
    anyOf: [{$ref: "#/$defs/spans"}, {type: array, items: {$ref: "#/$defs/spans"}}]
  aoc:
    description: An Open Agent Contracts document whose actions the runs are held to.
    type: [string, object]
    required: [file]
    additionalProperties: false
    properties:
      file: {type: string}
      bind:
        description: How an action's calls look, by the action's id.
        type: object
        additionalProperties:
          type: object
          additionalProperties: false
          properties:
            tool: {description: The tools that perform it., $ref: "#/$defs/words"}
            subject: {description: The argument that keys its cooldown., type: string}
            amount: {description: The argument that its two_key threshold is compared with., type: string}
            scope: {description: Whether its cooldown holds in one run or across all., enum: [run, all]}
  rules:
    type: array
    items: {anyOf: [{$ref: "#/$defs/statement"}, {$ref: "#/$defs/rule"}]}
$defs:
  words: {type: [string, array], items: {type: string}, minItems: 1}
  sign: {anyOf: [{type: string}, {const: false}]}
  member:
    type: [string, object]
    required: [tool, when]
    additionalProperties: false
    properties:
      tool: {$ref: "#/$defs/members"}
      when: {description: A condition that a call must meet to be in the group., type: [string, boolean]}
  members: {anyOf: [{$ref: "#/$defs/member"}, {type: array, minItems: 1, items: {$ref: "#/$defs/member"}}]}
  resource:
    type: object
    required: [from]
    additionalProperties: false
    properties:
      from: {description: The calls or messages that yield records., $ref: "#/$defs/words"}
      take: {description: Which part of a call is the record., enum: [result, args, call]}
      key: {description: A path. The newest record of each key wins., type: string}
      group_by: {description: A path. Keeps a list for each value., type: string}
      path: {description: The part to take. A list there yields a record for each item., type: string}
      scope: {description: Whether the records belong to one run or to all., enum: [run, all]}
      within: {description: "How long a record counts, such as 24h.", type: string}
  spans:
    type: object
    required: [tool]
    additionalProperties: false
    properties: {tool: {type: string}, arguments: {type: string}, result: {type: string}, error: {type: string}}
  rule:
    type: object
    additionalProperties: false
    oneOf: [{required: [check]}, {required: [tool, require]}]
    properties:
      id: {description: Its name in reports., type: string}
      why: {description: A sentence that is shown when it fails., type: string}
      soft: {description: Report a violation without failing., type: boolean}
      on_violation: {description: What a guard does with a call that breaks it., enum: [deny, ask]}
      check: {anyOf: [{$ref: "#/$defs/statement"}, {$ref: "#/$defs/wire"}]}
      tool: {description: The calls that `require` judges., $ref: "#/$defs/words"}
      require: {description: A condition that must be true of each call., type: [string, boolean]}
      when: {description: A condition that a call must meet to be judged., type: [string, boolean]}
