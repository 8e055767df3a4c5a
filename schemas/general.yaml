# Each file here describes some top-level keys. Every object that lists its `properties` refuses other keys.
$defs:
  name: {type: string, pattern: "^[A-Za-z0-9][A-Za-z0-9_.-]*$"}
  names: {type: array, items: {$ref: "#/$defs/name"}, uniqueItems: true}
  count: {type: integer, minimum: 1}
  positive: {type: number, exclusiveMinimum: 0}

properties:
  name: {$ref: "#/$defs/name"}
  build: {$ref: "#/$defs/names"}
  data_dir: {type: [string, "null"]}
  command: {type: string}
  stored: {type: boolean}
  threads: {$ref: "#/$defs/count"}
  device: {type: string}
  precision: {enum: [auto, float32]}
  compile: {enum: [auto, true, false]}
