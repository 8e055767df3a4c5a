description: Health and lifestyle records. The task is to predict who has had a stroke.
credit: fedesoriano (Kaggle, 2021)
source:  # its terms allow no redistribution
  supplied: healthcare-dataset-stroke-data.csv from https://www.kaggle.com/datasets/fedesoriano/stroke-prediction-dataset
target: stroke
rows: 4909
complete_rows_only: true
categorical: [gender, hypertension, heart_disease, ever_married, work_type, Residence_type, smoking_status]
columns:
  gender: person's gender
  age: person's age (years)
  hypertension: diagnosis of high blood pressure
  heart_disease: diagnosis of a heart disease
  ever_married: marital history
  work_type: kind of occupation
  Residence_type: urban or rural home
  avg_glucose_level: mean blood sugar
  bmi: body mass index (BMI)
  smoking_status: current, former or never smoker
