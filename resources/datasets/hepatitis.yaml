description: Patients with hepatitis. The task is to predict who survives.
credit: G. Gong, Carnegie Mellon University (1988)
source: {openml: 55}
target: Class
rows: 155
categorical: [SEX, STEROID, ANTIVIRALS, FATIGUE, MALAISE, ANOREXIA, LIVER_BIG, LIVER_FIRM, SPLEEN_PALPABLE, SPIDERS,
              ASCITES, VARICES, HISTOLOGY]
columns:
  AGE: patient's age (years)
  SEX: patient's sex
  STEROID: corticosteroid therapy
  ANTIVIRALS: antiviral therapy
  FATIGUE: reported tiredness
  MALAISE: general feeling of illness
  ANOREXIA: poor appetite
  LIVER_BIG: hepatomegaly
  LIVER_FIRM: hardened liver on palpation
  SPLEEN_PALPABLE: splenomegaly on palpation
  SPIDERS: presence of spider naevi
  ASCITES: presence of ascites
  VARICES: presence of oesophageal varices
  BILIRUBIN: bilirubin concentration in serum
  ALK_PHOSPHATE: serum level of the enzyme alkaline phosphatase
  SGOT: serum level of the enzyme aspartate transaminase
  ALBUMIN: albumin concentration in serum
  PROTIME: blood clotting in the prothrombin test
  HISTOLOGY: yes-or-no entry for liver histology
