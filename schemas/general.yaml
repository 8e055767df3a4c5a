# Each file here describes some top-level keys. Every object that lists its `properties` refuses other keys.
$defs:
  name: {type: string, pattern: "^[A-Za-z0-9][A-Za-z0-9_.-]*$"}
  names: {type: array, items: {$ref: "#/$defs/name"}, uniqueItems: true}
  count: {type: integer, minimum: 1}
  positive: {type: number, exclusiveMinimum: 0}
  # A backbone checks its own keys. No value is text, so numbers that `--config` hands over as text are read.
  backbone_settings: {type: object, additionalProperties: {type: [number, boolean, array, object, "null"]}}

properties:
  name: {$ref: "#/$defs/name"}
  build: {$ref: "#/$defs/names"}
  data_dir: {type: [string, "null"]}
  command: {type: string}
  stored: {type: boolean}
  threads: {$ref: "#/$defs/count"}
  device: {type: string}
  precision: {enum: [auto, float32, bfloat16]}
  compile: {enum: [auto, true, false]}
