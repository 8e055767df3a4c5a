# Model-labelled from the column descriptions and general knowledge. Not Gemini's, and not the paper's graph.
format_version: 1
dataset: SPECT
model: Claude (model-labelled)
date: '2027-01-02'
notes: The source does not say where the regions lie, so this only guesses that consecutive numbers are neighbours.
edges:
  - {from: F1, to: F2, strength: 0.5, relation: adjacent regions, rationale: Neighbouring regions tend to share an artery.}
  - {from: F2, to: F3, strength: 0.5, relation: adjacent regions, rationale: Neighbouring regions tend to share an artery.}
  - {from: F3, to: F4, strength: 0.5, relation: adjacent regions, rationale: Neighbouring regions tend to share an artery.}
  - {from: F4, to: F5, strength: 0.5, relation: adjacent regions, rationale: Neighbouring regions tend to share an artery.}
  - {from: F5, to: F6, strength: 0.5, relation: adjacent regions, rationale: Neighbouring regions tend to share an artery.}
  - {from: F6, to: F7, strength: 0.5, relation: adjacent regions, rationale: Neighbouring regions tend to share an artery.}
  - {from: F7, to: F8, strength: 0.5, relation: adjacent regions, rationale: Neighbouring regions tend to share an artery.}
  - {from: F8, to: F9, strength: 0.5, relation: adjacent regions, rationale: Neighbouring regions tend to share an artery.}
  - {from: F9, to: F10, strength: 0.5, relation: adjacent regions, rationale: Neighbouring regions tend to share an artery.}
  - {from: F10, to: F11, strength: 0.5, relation: adjacent regions, rationale: Neighbouring regions tend to share an artery.}
  - {from: F11, to: F12, strength: 0.5, relation: adjacent regions, rationale: Neighbouring regions tend to share an artery.}
  - {from: F12, to: F13, strength: 0.5, relation: adjacent regions, rationale: Neighbouring regions tend to share an artery.}
  - {from: F13, to: F14, strength: 0.5, relation: adjacent regions, rationale: Neighbouring regions tend to share an artery.}
  - {from: F14, to: F15, strength: 0.5, relation: adjacent regions, rationale: Neighbouring regions tend to share an artery.}
  - {from: F15, to: F16, strength: 0.5, relation: adjacent regions, rationale: Neighbouring regions tend to share an artery.}
  - {from: F16, to: F17, strength: 0.5, relation: adjacent regions, rationale: Neighbouring regions tend to share an artery.}
  - {from: F17, to: F18, strength: 0.5, relation: adjacent regions, rationale: Neighbouring regions tend to share an artery.}
  - {from: F18, to: F19, strength: 0.5, relation: adjacent regions, rationale: Neighbouring regions tend to share an artery.}
  - {from: F19, to: F20, strength: 0.5, relation: adjacent regions, rationale: Neighbouring regions tend to share an artery.}
  - {from: F20, to: F21, strength: 0.5, relation: adjacent regions, rationale: Neighbouring regions tend to share an artery.}
  - {from: F21, to: F22, strength: 0.5, relation: adjacent regions, rationale: Neighbouring regions tend to share an artery.}
