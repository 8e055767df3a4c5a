description: Brain tumours from The Cancer Genome Atlas. The task is to tell glioblastoma from lower-grade glioma.
credit: Tasci, Camphausen, Krauze and Zhuge (2022)
source: {url: "https://archive.ics.uci.edu/static/public/759/data.csv"}
target: Grade
rows: 839
categorical: [Gender, Race, IDH1, TP53, ATRX, PTEN, EGFR, CIC, MUC16, PIK3CA, NF1, PIK3R1, FUBP1, RB1, NOTCH1, BCOR,
              CSMD3, SMARCA4, GRIN2A, IDH2, FAT4, PDGFRA]
columns:
  Gender: patient's gender
  Age_at_diagnosis: patient's age when diagnosed (years)
  Race: patient's recorded race
  IDH1: mutation in the human gene IDH1
  TP53: mutation in the human gene TP53
  ATRX: mutation in the human gene ATRX
  PTEN: mutation in the human gene PTEN
  EGFR: mutation in the human gene EGFR
  CIC: mutation in the human gene CIC
  MUC16: mutation in the human gene MUC16
  PIK3CA: mutation in the human gene PIK3CA
  NF1: mutation in the human gene NF1
  PIK3R1: mutation in the human gene PIK3R1
  FUBP1: mutation in the human gene FUBP1
  RB1: mutation in the human gene RB1
  NOTCH1: mutation in the human gene NOTCH1
  BCOR: mutation in the human gene BCOR
  CSMD3: mutation in the human gene CSMD3
  SMARCA4: mutation in the human gene SMARCA4
  GRIN2A: mutation in the human gene GRIN2A
  IDH2: mutation in the human gene IDH2
  FAT4: mutation in the human gene FAT4
  PDGFRA: mutation in the human gene PDGFRA
