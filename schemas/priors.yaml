$defs:
  share: {type: number, minimum: 0, maximum: 1}
  counts: {type: array, items: {$ref: "#/$defs/count"}, minItems: 2, maxItems: 2}
  shares: {type: array, items: {$ref: "#/$defs/share"}, minItems: 2, maxItems: 2}
  noise: {type: array, items: {type: number, minimum: 0}, minItems: 2, maxItems: 2}
  classes: {type: integer, minimum: 2}
  family: {enum: [erdos_renyi, ba_hierarchical, ba_random, stochastic_block, feedback]}
  family_weights:
    type: object
    propertyNames: {$ref: "#/$defs/family"}
    additionalProperties: {type: number, minimum: 0}
    minProperties: 1
  table_shape:
    type: object
    properties:
      nodes: {$ref: "#/$defs/counts", items: {minimum: 3}}
      node_columns: {$ref: "#/$defs/counts"}
      support_rows: {$ref: "#/$defs/counts"}
      query_rows: {$ref: "#/$defs/count"}
      root_noise: {$ref: "#/$defs/noise"}
      node_noise: {$ref: "#/$defs/noise"}
  dump: # with it the prior is stored as HDF5 first; without it tables are drawn during pretraining
    type: [object, "null"]
    required: [tables, batch, seed]
    additionalProperties: false
    properties:
      tables: {$ref: "#/$defs/count"}
      batch: {$ref: "#/$defs/count"}
      seed: {type: integer, minimum: 0}
  recipe:
    type: object
    required: [name]
    properties:
      name: {enum: [paper, fast]}
      steps: {type: integer, minimum: 0}
      batch: {$ref: "#/$defs/count"}
      accumulate: {$ref: "#/$defs/count"}
      seed: {type: integer, minimum: 0}
      learning_rate: {$ref: "#/$defs/positive"}
      muon_learning_rate: {type: [number, "null"], exclusiveMinimum: 0}
      weight_decay: {type: number, minimum: 0}
      warmup: {$ref: "#/$defs/share"}
      cooldown: {$ref: "#/$defs/share"}
      clip: {$ref: "#/$defs/positive"}
      averaged: {$ref: "#/$defs/share"}
      precision: {enum: [auto, bfloat16, float32]}
      compile: {enum: [auto, true, false]}

properties:
  recipes:
    type: object
    propertyNames: {$ref: "#/$defs/name"}
    additionalProperties: {$ref: "#/$defs/recipe"}
  priors:
    type: object
    propertyNames: {$ref: "#/$defs/name"}
    additionalProperties:
      type: object
      required: [generator]
      allOf:
        - properties: {generator: {enum: [tabicl, graph, default, file]}}
        - if: {required: [generator], properties: {generator: {const: tabicl}}}
          then:
            type: object
            required: [features, rows, max_classes]
            properties:
              generator: true
              dump: {$ref: "#/$defs/dump"}
              features: {$ref: "#/$defs/counts"}
              rows: {type: integer, minimum: 20}
              max_classes: {$ref: "#/$defs/classes"}
        - if: {required: [generator], properties: {generator: {const: default}}}
          then:
            type: object
            properties:
              generator: true
              dump: {$ref: "#/$defs/dump"}
              mixture: {enum: [all, one_cohort]}
              max_columns: {type: integer, minimum: 5}
              max_classes: {$ref: "#/$defs/classes"}
        - if: {required: [generator], properties: {generator: {const: file}}}
          then: {type: object, required: [path], properties: {generator: true, path: {type: string}}}
        - if: {required: [generator], properties: {generator: {const: graph}}}
          then:
            type: object
            required: [weights]
            properties:
              generator: true
              dump: {$ref: "#/$defs/dump"}
              weights: {$ref: "#/$defs/family_weights"}
              final_weights: {$ref: "#/$defs/family_weights"}
              shape: {$ref: "#/$defs/table_shape"}
              families:
                type: object
                propertyNames: {$ref: "#/$defs/family"}
                additionalProperties:
                  type: object
                  properties:
                    max_hidden: {$ref: "#/$defs/share"}
                    max_classes: {$ref: "#/$defs/classes"}
                    edge_probability: {$ref: "#/$defs/shares"}
                    links: {$ref: "#/$defs/counts"}
                    blocks: {$ref: "#/$defs/counts"}
                    inside_probability: {$ref: "#/$defs/shares"}
                    between_probability: {$ref: "#/$defs/shares"}
                    loops: {$ref: "#/$defs/counts"}
