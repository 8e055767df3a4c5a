description: >-
  Forensic analyses of glass fragments, with each element measured as its oxide's share of the weight. The task is to
  tell the kind of glass (window, container, tableware, headlamp).
credit: B. German, Home Office Forensic Science Service (1987)
source: {openml: 41}
target: Type
rows: 214
columns:
  RI: refractive index of the fragment
  Na: sodium
  Mg: magnesium
  Al: aluminium
  Si: silicon
  K: potassium
  Ca: calcium
  Ba: barium
  Fe: iron
