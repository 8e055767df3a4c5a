# Model-labelled from the column descriptions and general knowledge. Not Gemini's, and not the paper's graph.
format_version: 1
dataset: cirrhosis
model: Claude (model-labelled)
date: '2027-01-02'
notes: Cholestasis, failing synthesis and portal hypertension each group several findings, which meet in the stage.
edges:
  - {from: Bilirubin, to: Alk_Phos, strength: 0.85, relation: cholestasis, rationale: Both rise when bile flow is blocked.}
  - {from: Bilirubin, to: Copper, strength: 0.8, relation: cholestasis, rationale: Both are excreted in bile and build up without it.}
  - {from: Bilirubin, to: Cholesterol, strength: 0.7, relation: cholestasis, rationale: Cholestasis raises cholesterol.}
  - {from: Bilirubin, to: SGOT, strength: 0.75, relation: liver injury, rationale: Both track damage to liver cells.}
  - {from: Bilirubin, to: Prothrombin, strength: 0.85, relation: liver function, rationale: Both enter the Mayo and MELD risk scores.}
  - {from: Alk_Phos, to: SGOT, strength: 0.75, relation: liver enzymes, rationale: Their ratio separates cholestatic from hepatocellular injury.}
  - {from: Cholesterol, to: Tryglicerides, strength: 0.85, relation: lipids, rationale: Both are blood lipids handled by the liver.}
  - {from: Albumin, to: Prothrombin, strength: 0.85, relation: synthesis, rationale: The liver makes albumin and clotting factors.}
  - {from: Albumin, to: Ascites, strength: 0.85, relation: fluid balance, rationale: Low albumin lets fluid collect in the abdomen.}
  - {from: Albumin, to: Edema, strength: 0.85, relation: fluid balance, rationale: Low oncotic pressure causes oedema.}
  - {from: Ascites, to: Edema, strength: 0.9, relation: fluid balance, rationale: Both are signs of fluid retention.}
  - {from: Platelets, to: Prothrombin, strength: 0.7, relation: clotting, rationale: Both describe haemostasis.}
  - {from: Platelets, to: Stage, strength: 0.7, relation: portal hypertension, rationale: Advanced fibrosis lowers platelets through the spleen.}
  - {from: Hepatomegaly, to: Stage, strength: 0.7, relation: progression, rationale: The liver enlarges as the disease advances.}
  - {from: Spiders, to: Stage, strength: 0.7, relation: progression, rationale: Spider naevi mark cirrhosis.}
  - {from: Ascites, to: Stage, strength: 0.75, relation: progression, rationale: Ascites marks decompensated cirrhosis.}
  - {from: Drug, to: Copper, strength: 0.6, relation: treatment, rationale: Penicillamine chelates copper.}
  - {from: Age, to: Albumin, strength: 0.5, relation: ageing, rationale: Albumin falls with age.}
