$defs:
  seeds: {type: array, items: {type: integer, minimum: 0}, uniqueItems: true}
  schedule: {type: array, minItems: 1, items: {enum: [hard, soft, "off"]}}
  source: {type: string, minLength: 1} # a graph's name, which each track checks, or the path of a file
  tuning:
    type: object
    properties: &tuning
      max_steps: {type: integer, minimum: 0}
      patience: {type: [integer, "null"], minimum: 1}
      rank: {$ref: "#/$defs/count"}
      alpha: {$ref: "#/$defs/positive"}
      schedule: {$ref: "#/$defs/schedule"}
      learning_rate: {$ref: "#/$defs/positive"}

properties:
  seeds: {$ref: "#/$defs/seeds", minItems: 1}
  folds: {type: integer, minimum: 2}
  control_seed: {type: integer, minimum: 0}
  metric: {enum: [balanced_accuracy, prior_free_accuracy, roc_auc]}
  baselines: {type: array, items: {enum: [logistic, forest]}, uniqueItems: true}
  comparisons:
    type: object
    propertyNames: {$ref: "#/$defs/name"}
    additionalProperties: {$ref: "#/$defs/names"}
  tie_margin: {$ref: "#/$defs/positive"}
  tuning: {$ref: "#/$defs/tuning"}
  forest:
    type: object
    properties: {trees: {$ref: "#/$defs/count"}, depth: {$ref: "#/$defs/count"}}

  selections:
    type: object
    propertyNames: {$ref: "#/$defs/name"}
    additionalProperties:
      type: object
      required: [top, random]
      properties: {top: {type: integer, minimum: 0}, random: {type: integer, minimum: 0}}

  models:
    type: object
    propertyNames: {$ref: "#/$defs/name"}
    additionalProperties:
      type: object
      dependentRequired: {prior: [backbone, recipe]}
      properties:
        label: {type: string}
        backbone: {type: string}
        settings: {$ref: "#/$defs/backbone_settings"}
        prior: {$ref: "#/$defs/name"}
        recipe: {$ref: "#/$defs/name"}
        start: {$ref: "#/$defs/name"}
        weights: {type: string}
        package: {type: string}
        reads_graph: {type: boolean}
        tuning: {$ref: "#/$defs/tuning"}

  arms:
    type: object
    propertyNames: {$ref: "#/$defs/name"}
    additionalProperties:
      type: object
      required: [adaptation]
      properties:
        <<: *tuning
        label: {type: string}
        adaptation: {enum: [none, full, lora, knowstfm]}
        graph: {$ref: "#/$defs/source"}
        control: {enum: [random, shuffled, diagonal]}
        sweep:
          type: object
          properties:
            rank: {type: array, minItems: 1, items: {$ref: "#/$defs/count"}}
            learning_rate: {type: array, minItems: 1, items: {$ref: "#/$defs/positive"}}
            schedule: {type: array, minItems: 1, items: {$ref: "#/$defs/schedule"}}

  networks:
    type: object
    properties: &track
      label: {type: string}
      datasets: {anyOf: [{const: all}, {$ref: "#/$defs/names"}]}
      graph: {$ref: "#/$defs/source"}
      graph_label: {type: string}
      models: {$ref: "#/$defs/names"}
      arms: {$ref: "#/$defs/names", minItems: 1}
      tuning: {$ref: "#/$defs/tuning"}
      exceptions:
        type: array
        items:
          type: object
          not: {required: [selections, tuning]} # settings are the same for all selections
          properties:
            selections: {$ref: "#/$defs/names"}
            models: {$ref: "#/$defs/names"}
            arms: {$ref: "#/$defs/names"}
            seeds: {$ref: "#/$defs/seeds"}
            tuning: {$ref: "#/$defs/tuning"}
  general:
    type: object
    properties: *track
  panels:
    type: object
    properties: {<<: *track, selections: {$ref: "#/$defs/names", minItems: 1}}

  attention:
    type: object
    properties: {model: {$ref: "#/$defs/name"}, dataset: {$ref: "#/$defs/name"}}
