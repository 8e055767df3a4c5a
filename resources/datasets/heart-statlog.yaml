description: Cardiology patients from the Statlog collection. The task is to predict heart disease.
credit: The Statlog project
source: {openml: 53}
target: class
rows: 270
categorical: [sex, chest, fasting_blood_sugar, resting_electrocardiographic_results, exercise_induced_angina, slope, thal]
columns:
  age: patient's age (years)
  sex: patient's sex
  chest: typical angina, atypical angina, other chest pain or none
  resting_blood_pressure: blood pressure at rest
  serum_cholestoral: cholesterol concentration in serum
  fasting_blood_sugar: raised fasting glucose
  resting_electrocardiographic_results: result of an ECG at rest
  maximum_heart_rate_achieved: peak heart rate in a stress test
  exercise_induced_angina: angina pectoris during the stress test
  oldpeak: ST depression during the stress test
  slope: rising, flat or falling ST segment under stress
  number_of_major_vessels: count of large coronary arteries marked on fluoroscopy
  thal: perfusion defect on thallium scintigraphy
