description: Examinations of adult Pima women. The task is to predict diabetes mellitus.
credit: National Institute of Diabetes and Digestive and Kidney Diseases; Smith et al. (1988)
source: {openml: 37}
target: class
rows: 768
columns:  # the source writes 0 for a missing measurement; as in the paper, values are used verbatim
  preg: times pregnant
  plas: blood glucose after a two-hour glucose tolerance test
  pres: diastolic arterial pressure
  skin: thickness of a skin fold over the triceps
  insu: insulin level two hours into the tolerance test
  mass: body mass index (BMI)
  pedi: score of diabetes among relatives
  age: woman's age (years)
