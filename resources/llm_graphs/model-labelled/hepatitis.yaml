# Model-labelled from the column descriptions and general knowledge. Not Gemini's, and not the paper's graph.
format_version: 1
dataset: hepatitis
model: Claude (model-labelled)
date: '2027-01-02'
notes: Symptoms, signs of portal hypertension and liver tests form three clusters.
edges:
  - {from: FATIGUE, to: MALAISE, strength: 0.9, relation: symptoms, rationale: Both are general symptoms of hepatitis.}
  - {from: MALAISE, to: ANOREXIA, strength: 0.85, relation: symptoms, rationale: Both are general symptoms of hepatitis.}
  - {from: FATIGUE, to: ANOREXIA, strength: 0.75, relation: symptoms, rationale: Both are general symptoms of hepatitis.}
  - {from: LIVER_BIG, to: LIVER_FIRM, strength: 0.85, relation: examination, rationale: Both are found by palpating the liver.}
  - {from: LIVER_FIRM, to: HISTOLOGY, strength: 0.6, relation: fibrosis, rationale: Firmness reflects fibrosis.}
  - {from: SPLEEN_PALPABLE, to: VARICES, strength: 0.85, relation: portal hypertension, rationale: Both come from raised portal pressure.}
  - {from: ASCITES, to: VARICES, strength: 0.9, relation: portal hypertension, rationale: Both come from raised portal pressure.}
  - {from: SPIDERS, to: VARICES, strength: 0.7, relation: cirrhosis, rationale: Spider naevi predict varices.}
  - {from: ASCITES, to: ALBUMIN, strength: 0.9, relation: fluid balance, rationale: Low albumin lets fluid collect.}
  - {from: ALBUMIN, to: PROTIME, strength: 0.9, relation: synthesis, rationale: The liver makes albumin and clotting factors.}
  - {from: BILIRUBIN, to: PROTIME, strength: 0.8, relation: liver function, rationale: Both enter the Child-Pugh score.}
  - {from: BILIRUBIN, to: ALK_PHOSPHATE, strength: 0.8, relation: cholestasis, rationale: Both rise when bile flow is blocked.}
  - {from: BILIRUBIN, to: SGOT, strength: 0.75, relation: liver injury, rationale: Both track damage to liver cells.}
  - {from: SGOT, to: ALK_PHOSPHATE, strength: 0.8, relation: liver enzymes, rationale: Their ratio gives the pattern of injury.}
  - {from: STEROID, to: ANTIVIRALS, strength: 0.6, relation: treatment, rationale: They are alternative therapies.}
  - {from: AGE, to: ALBUMIN, strength: 0.5, relation: ageing, rationale: Albumin falls with age.}
