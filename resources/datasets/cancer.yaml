description: Patients simulated from a Bayesian network of lung cancer. The task is to predict shortness of breath.
credit: Korb and Nicholson (2010); the bnlearn repository
source: {network: "https://www.bnlearn.com/bnrepository/cancer/cancer.bif.gz"}
target: Dyspnoea  # the paper names none; every node of this network is hard to predict
rows: 1000
columns:
  Pollution: exposure to air pollution
  Smoker: tobacco smoking
  Cancer: lung cancer
  Xray: abnormal chest radiograph
