# Model-labelled from the column descriptions and general knowledge. Not Gemini's, and not the paper's graph.
format_version: 1
dataset: stroke
model: Claude (model-labelled)
date: '2027-01-02'
notes: Age drives both the vascular risk factors and the social columns.
edges:
  - {from: age, to: hypertension, strength: 0.9, relation: vascular risk, rationale: Hypertension grows common with age.}
  - {from: age, to: heart_disease, strength: 0.85, relation: vascular risk, rationale: Heart disease grows common with age.}
  - {from: hypertension, to: heart_disease, strength: 0.85, relation: vascular risk, rationale: Hypertension damages the heart.}
  - {from: bmi, to: avg_glucose_level, strength: 0.85, relation: metabolic syndrome, rationale: Obesity raises blood sugar.}
  - {from: bmi, to: hypertension, strength: 0.8, relation: metabolic syndrome, rationale: Obesity raises blood pressure.}
  - {from: avg_glucose_level, to: heart_disease, strength: 0.7, relation: vascular risk, rationale: Diabetes speeds atherosclerosis.}
  - {from: avg_glucose_level, to: age, strength: 0.65, relation: ageing, rationale: Glucose tolerance declines with age.}
  - {from: smoking_status, to: heart_disease, strength: 0.8, relation: vascular risk, rationale: Smoking causes coronary disease.}
  - {from: gender, to: smoking_status, strength: 0.55, relation: lifestyle, rationale: Smoking differs by gender.}
  - {from: age, to: ever_married, strength: 0.8, relation: life course, rationale: Older people have more often married.}
  - {from: age, to: work_type, strength: 0.7, relation: life course, rationale: Occupation changes with age.}
  - {from: work_type, to: Residence_type, strength: 0.5, relation: society, rationale: Jobs differ between town and country.}
