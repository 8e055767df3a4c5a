description: Cardiology patients in Budapest. The task is to predict narrowed coronary arteries.
credit: Andras Janosi, Hungarian Institute of Cardiology (1988)
source: {openml: 51}
target: num
rows: 294
categorical: [sex, chest_pain, fbs, restecg, exang, slope, thal]
columns:
  age: patient's age (years)
  sex: patient's sex
  chest_pain: typical angina, atypical angina, other chest pain or none
  trestbps: blood pressure at rest
  chol: cholesterol concentration in serum
  fbs: raised fasting glucose
  restecg: result of an ECG at rest
  thalach: peak heart rate in a stress test
  exang: angina pectoris during the stress test
  oldpeak: ST depression during the stress test
  slope: rising, flat or falling ST segment under stress
  ca: count of large coronary arteries marked on fluoroscopy
  thal: perfusion defect on thallium scintigraphy
