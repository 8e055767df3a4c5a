description: Patients simulated from a Bayesian network of a chest clinic. The task is to predict shortness of breath.
credit: Lauritzen and Spiegelhalter (1988); the bnlearn repository
source: {network: "https://www.bnlearn.com/bnrepository/asia/asia.bif.gz"}
target: dysp  # the paper names none; `either`, `lung` and `tub` nearly determine each other
rows: 1000
columns:
  asia: recent travel to Asia
  tub: tuberculosis
  smoke: tobacco smoking
  lung: lung cancer
  bronc: bronchitis
  either: tuberculosis or lung cancer
  xray: abnormal chest radiograph
