# Model-labelled from the column descriptions and general knowledge. Not Gemini's, and not the paper's graph.
format_version: 1
dataset: diabetes_pima
model: Claude (model-labelled)
date: '2027-01-02'
notes: Glucose regulation and body fat are joined through insulin resistance.
edges:
  - {from: plas, to: insu, strength: 0.95, relation: glucose regulation, rationale: Insulin is released in answer to glucose.}
  - {from: mass, to: skin, strength: 0.9, relation: body fat, rationale: Both measure adiposity.}
  - {from: mass, to: insu, strength: 0.8, relation: insulin resistance, rationale: Obesity raises insulin levels.}
  - {from: mass, to: plas, strength: 0.7, relation: insulin resistance, rationale: Obesity impairs glucose tolerance.}
  - {from: mass, to: pres, strength: 0.7, relation: metabolic syndrome, rationale: Obesity raises blood pressure.}
  - {from: age, to: preg, strength: 0.85, relation: life course, rationale: Pregnancies accumulate with age.}
  - {from: age, to: pres, strength: 0.65, relation: ageing, rationale: Blood pressure rises with age.}
  - {from: age, to: plas, strength: 0.65, relation: ageing, rationale: Glucose tolerance declines with age.}
  - {from: pedi, to: plas, strength: 0.6, relation: heredity, rationale: Glucose intolerance is heritable.}
