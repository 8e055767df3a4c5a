# Model-labelled from the column descriptions and general knowledge. Not Gemini's, and not the paper's graph.
format_version: 1
dataset: glioma
model: Claude (model-labelled)
date: '2027-01-02'
notes: Mutations group by molecular subtype and by signalling pathway.
edges:
  - {from: IDH1, to: IDH2, strength: 0.95, relation: paralogues, rationale: Their mutations have one effect and exclude each other.}
  - {from: IDH1, to: TP53, strength: 0.9, relation: astrocytoma, rationale: Both are mutated in IDH-mutant astrocytoma.}
  - {from: IDH1, to: ATRX, strength: 0.9, relation: astrocytoma, rationale: ATRX loss follows IDH mutation.}
  - {from: TP53, to: ATRX, strength: 0.9, relation: astrocytoma, rationale: They are usually mutated together.}
  - {from: IDH1, to: CIC, strength: 0.85, relation: oligodendroglioma, rationale: CIC mutations arise in IDH-mutant tumours.}
  - {from: CIC, to: FUBP1, strength: 0.9, relation: oligodendroglioma, rationale: Both lie on the co-deleted arms 1p and 19q.}
  - {from: CIC, to: NOTCH1, strength: 0.7, relation: oligodendroglioma, rationale: Both recur in this subtype.}
  - {from: IDH1, to: Age_at_diagnosis, strength: 0.85, relation: epidemiology, rationale: IDH-mutant tumours arise in younger adults.}
  - {from: IDH1, to: EGFR, strength: 0.75, relation: subtype, rationale: EGFR changes mark IDH-wild-type glioblastoma.}
  - {from: EGFR, to: PTEN, strength: 0.85, relation: glioblastoma, rationale: Both drive PI3K signalling in glioblastoma.}
  - {from: PTEN, to: PIK3CA, strength: 0.9, relation: PI3K pathway, rationale: PTEN reverses the reaction of PI3-kinase.}
  - {from: PIK3CA, to: PIK3R1, strength: 0.95, relation: PI3K pathway, rationale: They are subunits of one enzyme.}
  - {from: EGFR, to: PDGFRA, strength: 0.8, relation: receptor kinases, rationale: Both are growth factor receptors.}
  - {from: EGFR, to: NF1, strength: 0.7, relation: RAS pathway, rationale: NF1 restrains RAS downstream of EGFR.}
  - {from: TP53, to: RB1, strength: 0.8, relation: cell cycle, rationale: Both guard the G1 checkpoint.}
  - {from: ATRX, to: SMARCA4, strength: 0.7, relation: chromatin, rationale: Both are chromatin remodellers.}
  - {from: BCOR, to: SMARCA4, strength: 0.5, relation: chromatin, rationale: Both regulate transcription through chromatin.}
  - {from: MUC16, to: CSMD3, strength: 0.55, relation: mutation burden, rationale: Long genes collect passenger mutations.}
  - {from: CSMD3, to: FAT4, strength: 0.5, relation: mutation burden, rationale: Long genes collect passenger mutations.}
