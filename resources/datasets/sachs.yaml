description: >-
  Human T cells simulated from a Bayesian network of their signalling molecules, each at a low, average or high level.
  The task is to predict the level of phosphorylated Akt.
credit: Sachs, Perez, Pe'er, Lauffenburger and Nolan (2005); the bnlearn repository
source: {network: "https://www.bnlearn.com/bnrepository/sachs/sachs.bif.gz"}
target: Akt  # the paper names none; this one ends the cascade
rows: 1000
columns:
  Erk: extracellular signal-regulated kinase (ERK1/2)
  Jnk: c-Jun N-terminal kinase
  Mek: mitogen-activated protein kinase kinase (MEK1/2)
  P38: p38 mitogen-activated protein kinase
  PIP2: phosphatidylinositol 4,5-bisphosphate
  PIP3: phosphatidylinositol 3,4,5-trisphosphate
  PKA: protein kinase A
  PKC: protein kinase C
  Plcg: phospholipase C gamma
  Raf: RAF kinase
