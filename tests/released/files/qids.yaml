format_version: 1
dataset: simulated
columns:
  age:
    qid: Q1
    label: placeholder
  glucose: Q2
  stage:
edges:
  endpoint: https://query.wikidata.org/sparql
  date: '2027-01-02'
  ancestor_depth: 4
  items:
    - Q1
    - Q2
  found:
    - {a: Q1, b: Q2, policy: ancestor, via: [Q3]}
