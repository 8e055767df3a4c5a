properties:
  qids: {type: string}
  llm_graphs: {type: string}
  paid_calls: {type: boolean}
  linking:
    type: object
    properties:
      model: {type: string}
      api_version: {type: string}
      temperature: {type: [number, "null"], minimum: 0}
      gemini_url: {type: [string, "null"]}
      search_url: {type: string}
      sparql_url: {type: string}
      contact: {type: string}
      pause: {type: [number, "null"], minimum: 0}
      candidates: {type: integer, minimum: 1, maximum: 50}
      ancestor_depth: {$ref: "#/$defs/count"}
  simulation:
    type: object
    properties:
      samples: {$ref: "#/$defs/count"}
      genes: {$ref: "#/$defs/count"}
      classes: {type: integer, minimum: 2}
      pathways: {$ref: "#/$defs/count"}
      pathway_size: {$ref: "#/$defs/count"}
      planted: {type: integer, minimum: 0}
      effect: {type: number, minimum: 0}
      loadings: {type: array, items: {type: number, minimum: 0}, minItems: 2, maxItems: 2}
