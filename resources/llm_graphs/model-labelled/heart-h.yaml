# Model-labelled from the column descriptions and general knowledge. Not Gemini's, and not the paper's graph.
format_version: 1
dataset: heart-h
model: Claude (model-labelled)
date: '2027-01-02'
notes: The stress test's findings form one cluster and the risk factors another.
edges:
  - {from: chest_pain, to: exang, strength: 0.9, relation: angina, rationale: Both describe ischaemic pain.}
  - {from: oldpeak, to: slope, strength: 0.95, relation: stress ECG, rationale: Both describe the ST segment under stress.}
  - {from: exang, to: oldpeak, strength: 0.85, relation: ischaemia, rationale: Ischaemia causes both pain and ST depression.}
  - {from: thalach, to: exang, strength: 0.7, relation: stress test, rationale: Angina ends the test at a lower heart rate.}
  - {from: age, to: thalach, strength: 0.85, relation: ageing, rationale: Peak heart rate falls with age.}
  - {from: age, to: trestbps, strength: 0.7, relation: ageing, rationale: Blood pressure rises with age.}
  - {from: age, to: ca, strength: 0.65, relation: atherosclerosis, rationale: Coronary calcium accumulates with age.}
  - {from: thal, to: ca, strength: 0.8, relation: imaging, rationale: Diseased arteries cause perfusion defects.}
  - {from: thal, to: oldpeak, strength: 0.75, relation: ischaemia, rationale: Reversible defects accompany ST depression.}
  - {from: restecg, to: oldpeak, strength: 0.6, relation: ECG, rationale: The resting trace is the baseline for ST depression.}
  - {from: restecg, to: trestbps, strength: 0.6, relation: hypertrophy, rationale: Hypertension thickens the left ventricle.}
  - {from: chol, to: ca, strength: 0.65, relation: atherosclerosis, rationale: Cholesterol builds coronary plaque.}
  - {from: chol, to: fbs, strength: 0.6, relation: metabolic syndrome, rationale: Raised lipids and glucose go together.}
  - {from: sex, to: chest_pain, strength: 0.6, relation: presentation, rationale: Women more often have atypical symptoms.}
