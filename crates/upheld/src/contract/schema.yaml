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
  redact: {description: "Paths of arguments that a guard hides from its ledger, and so from the rules.", $ref: "#/$defs/words"}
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
  effect_classes:
    description: The tools whose calls have each class of effect.
    type: object
    propertyNames: {$ref: "#/$defs/class"}
    additionalProperties: {$ref: "#/$defs/words"}
  done:
    description: What must be true for a task to be complete.
    type: object
    required: [objective]
    additionalProperties: false
    properties:
      objective: {description: What the task is for., type: string}
      non_goals: {type: array, items: {type: string}}
      preconditions: {description: Judged when the task begins., $ref: "#/$defs/predicates"}
      invariants: {description: What the work must leave true., $ref: "#/$defs/predicates"}
      conditions: {description: What the work must make true., $ref: "#/$defs/predicates"}
      output:
        description: A JSON file that the task delivers.
        type: object
        required: [file, schema]
        additionalProperties: false
        properties:
          file: {type: string}
          schema: {description: "A JSON Schema, or the file that holds one.", type: [string, object, boolean]}
      artifacts:
        description: Other files that the task delivers.
        type: array
        items:
          type: object
          required: [id, file, media_type]
          additionalProperties: false
          properties: {id: {type: string}, file: {type: string}, media_type: {type: string}}
      effects:
        type: object
        additionalProperties: false
        properties:
          require:
            description: The least number of effects of each class.
            type: object
            propertyNames: {$ref: "#/$defs/class"}
            additionalProperties: {type: integer, minimum: 1}
          forbid: {anyOf: [{$ref: "#/$defs/class"}, {type: array, items: {$ref: "#/$defs/class"}}]}
      budget:
        type: object
        propertyNames: {enum: [max_model_calls, max_tool_calls, max_elapsed_ms, max_cost_microunits, max_output_bytes]}
        additionalProperties: {type: integer, minimum: 0}
$defs:
  class:
    enum: [read_only, local_write, external_communication, privileged_operation, financial_transaction, irreversible_change]
  evidence: {enum: [text, test_receipt, trace, file, image, audio, video, human_approval]}
  predicates:
    type: array
    items:
      type: object
      required: [id]
      additionalProperties: false
      oneOf: [{required: [file]}, {required: [unchanged]}, {required: [rules]}, {required: [command]}, {required: [external]}]
      dependentRequired: {folder: [command], timeout: [command], evidence: [external]}
      properties:
        id: {description: Its name in reports., type: string}
        description: {type: string}
        file: {description: A file that must exist., type: string}
        unchanged: {description: "Globs of files that must not change. A leading ! excludes.", $ref: "#/$defs/words"}
        rules: {description: "The ids of rules that the trace must keep, or all.", $ref: "#/$defs/words"}
        command: {description: A program and its arguments. It must exit with 0., type: array, minItems: 1, items: {type: string}}
        folder: {description: Where the command runs., type: string}
        timeout: {description: How long the command may take. The default is 10m., type: string}
        external: {description: The caller's own oracle judges it., const: true}
        evidence:
          description: The kinds of evidence that the caller must bring. The default is test_receipt.
          anyOf: [{$ref: "#/$defs/evidence"}, {type: array, items: {$ref: "#/$defs/evidence"}}]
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
