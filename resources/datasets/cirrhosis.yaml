description: Patients of a Mayo Clinic trial in primary biliary cirrhosis. The task is to predict survival, transplant or death.
credit: Dickson, Grambsch, Fleming, Fisher and Langworthy (1989)
source: {url: "https://archive.ics.uci.edu/static/public/878/data.csv"}
target: Status
rows: 418
categorical: [Drug, Sex, Ascites, Hepatomegaly, Spiders, Edema]
columns:  # N_Days, the time to the outcome, would give the outcome away
  Drug: whether the patient received D-penicillamine or a placebo
  Age: patient's age (days)
  Sex: patient's sex
  Ascites: presence of ascites
  Hepatomegaly: presence of liver enlargement
  Spiders: presence of spider naevi
  Edema: presence of oedema, and whether diuretics control it
  Bilirubin: bilirubin concentration in serum
  Cholesterol: cholesterol concentration in serum
  Albumin: albumin concentration in serum
  Copper: daily urinary copper excretion
  Alk_Phos: serum level of the enzyme alkaline phosphatase
  SGOT: serum level of the enzyme aspartate transaminase
  Tryglicerides: triglyceride concentration in serum
  Platelets: platelets per volume of blood
  Prothrombin: blood clotting time in the prothrombin test
  Stage: stage of fibrosis on liver biopsy
