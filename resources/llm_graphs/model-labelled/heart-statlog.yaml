# Model-labelled from the column descriptions and general knowledge. Not Gemini's, and not the paper's graph.
format_version: 1
dataset: heart-statlog
model: Claude (model-labelled)
date: '2027-01-02'
notes: The stress test's findings form one cluster and the risk factors another.
edges:
  - {from: chest, to: exercise_induced_angina, strength: 0.9, relation: angina, rationale: Both describe ischaemic pain.}
  - {from: oldpeak, to: slope, strength: 0.95, relation: stress ECG, rationale: Both describe the ST segment under stress.}
  - {from: exercise_induced_angina, to: oldpeak, strength: 0.85, relation: ischaemia, rationale: Ischaemia causes both pain and ST depression.}
  - {from: maximum_heart_rate_achieved, to: exercise_induced_angina, strength: 0.7, relation: stress test, rationale: Angina ends the test at a lower heart rate.}
  - {from: age, to: maximum_heart_rate_achieved, strength: 0.85, relation: ageing, rationale: Peak heart rate falls with age.}
  - {from: age, to: resting_blood_pressure, strength: 0.7, relation: ageing, rationale: Blood pressure rises with age.}
  - {from: age, to: number_of_major_vessels, strength: 0.65, relation: atherosclerosis, rationale: Coronary calcium accumulates with age.}
  - {from: thal, to: number_of_major_vessels, strength: 0.8, relation: imaging, rationale: Diseased arteries cause perfusion defects.}
  - {from: thal, to: oldpeak, strength: 0.75, relation: ischaemia, rationale: Reversible defects accompany ST depression.}
  - {from: resting_electrocardiographic_results, to: oldpeak, strength: 0.6, relation: ECG, rationale: The resting trace is the baseline for ST depression.}
  - {from: resting_electrocardiographic_results, to: resting_blood_pressure, strength: 0.6, relation: hypertrophy, rationale: Hypertension thickens the left ventricle.}
  - {from: serum_cholestoral, to: number_of_major_vessels, strength: 0.65, relation: atherosclerosis, rationale: Cholesterol builds coronary plaque.}
  - {from: serum_cholestoral, to: fasting_blood_sugar, strength: 0.6, relation: metabolic syndrome, rationale: Raised lipids and glucose go together.}
  - {from: sex, to: chest, strength: 0.6, relation: presentation, rationale: Women more often have atypical symptoms.}
