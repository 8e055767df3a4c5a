properties:
  graph_priors:
    type: object
    properties:
      priors: {$ref: "#/$defs/names", minItems: 2}
      seeds: {type: array, items: {type: integer, minimum: 0}, minItems: 1, uniqueItems: true}
      tasks: {type: [array, "null"], items: {$ref: "#/$defs/name"}, minItems: 1, uniqueItems: true}
      min_minority: {type: integer, minimum: 0}
      protocol:
        type: object
        properties:
          max_rows: {type: integer, minimum: 20}
          max_columns: {$ref: "#/$defs/count"}
          folds: {type: integer, minimum: 2}
          validation: {type: number, exclusiveMinimum: 0, exclusiveMaximum: 1}
          seed: {type: integer, minimum: 0}
      backbone: {type: string}
      settings: {$ref: "#/$defs/backbone_settings"}
      recipe: {$ref: "#/$defs/recipe"}
      shape: {$ref: "#/$defs/table_shape"}
      search:
        type: object
        properties:
          trials: {$ref: "#/$defs/count"}
          steps: {$ref: "#/$defs/count"}
          seed: {type: integer, minimum: 0}
