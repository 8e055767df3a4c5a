# The keys are the options of `knowstfm study`, with underscores. docs/configuration.md describes them.
$defs:
  optional_text: {type: [string, "null"]}
  texts: {type: array, items: {type: string}}
  decimal_mark: {enum: [point, comma]}

properties:
  study:
    type: object
    properties:
      out: {$ref: "#/$defs/optional_text"}
      model: {type: string}
      adaptation: {enum: [auto, none, full, lora, knowstfm]}
      device: {type: string}
      seed: {type: integer, minimum: 0, maximum: 1000000000}
      folds: {type: integer, minimum: 3}
      repeats: {$ref: "#/$defs/count"}
      shuffles: {type: integer, minimum: 3}
      permutations: {type: integer, minimum: 19} # with fewer, no result could reach p = 0.05
      signature: {type: [integer, "null"], minimum: 1, maximum: 100}
      horizon: {type: number, exclusiveMinimum: 0}

      data: {$ref: "#/$defs/optional_text"}
      samples: {$ref: "#/$defs/optional_text"}
      label: {type: string}
      group: {type: string}
      classes: {$ref: "#/$defs/texts"}
      label_type: {enum: [classes, numbers]}
      time: {type: string}
      event: {type: string}
      event_value: {$ref: "#/$defs/texts"}
      covariates: {$ref: "#/$defs/texts"}
      batch: {type: string}

      evidence: {$ref: "#/$defs/texts"}
      evidence_higher_in: {$ref: "#/$defs/texts"}
      evidence_effect: {$ref: "#/$defs/texts"}
      evidence_sheet: {$ref: "#/$defs/texts"}
      evidence_gene_column: {$ref: "#/$defs/texts"}
      evidence_decimal: {type: array, items: {enum: [point, comma, auto]}}

      graph: {$ref: "#/$defs/optional_text"}
      descriptions: {type: string}
      qids: {type: string}
      paid_calls: {type: boolean}
      contact: {type: string}

      id: {type: string}
      samples_in: {enum: [rows, columns]}
      features: {enum: [genes, general]}
      gene_column: {type: string}
      value_column: {type: string}
      scale: {enum: [counts, linear, log]}
      hgnc: {type: string}
      platform: {type: string}
      drop: {$ref: "#/$defs/texts"}
      keep: {$ref: "#/$defs/texts"}

      delimiter: {type: string}
      decimal: {$ref: "#/$defs/decimal_mark"}
      encoding: {type: string}
      header_row: {$ref: "#/$defs/count"}
      sheet: {type: string}
      samples_delimiter: {type: string}
      samples_decimal: {$ref: "#/$defs/decimal_mark"}
      samples_encoding: {type: string}
      samples_header_row: {$ref: "#/$defs/count"}
      samples_sheet: {type: string}
