# Model-labelled from the column descriptions and general knowledge. Not Gemini's, and not the paper's graph.
format_version: 1
dataset: QSAR-biodeg
model: Claude (model-labelled)
date: '2027-01-02'
notes: Descriptors group by the element that they count or the matrix that they come from.
edges:
  - {from: 'F01[N-N]', to: nN-N, strength: 0.9, relation: nitrogen, rationale: Hydrazines contain an N-N bond.}
  - {from: 'F01[N-N]', to: nN, strength: 0.7, relation: nitrogen, rationale: N-N pairs need nitrogen atoms.}
  - {from: 'F02[C-N]', to: 'F03[C-N]', strength: 0.9, relation: nitrogen, rationale: They count one pair at neighbouring distances.}
  - {from: 'F03[C-N]', to: 'F04[C-N]', strength: 0.9, relation: nitrogen, rationale: They count one pair at neighbouring distances.}
  - {from: 'F02[C-N]', to: nN, strength: 0.85, relation: nitrogen, rationale: C-N pairs grow with the nitrogen count.}
  - {from: nArNO2, to: nN, strength: 0.7, relation: nitrogen, rationale: Nitro groups contain nitrogen.}
  - {from: N-073, to: nN, strength: 0.7, relation: nitrogen, rationale: Aryl amines contain nitrogen.}
  - {from: nHDon, to: nN, strength: 0.6, relation: hydrogen bonds, rationale: N-H groups are donors.}
  - {from: nHDon, to: nO, strength: 0.6, relation: hydrogen bonds, rationale: O-H groups are donors.}
  - {from: nO, to: SdO, strength: 0.85, relation: oxygen, rationale: Carbonyl oxygens are part of the count.}
  - {from: nO, to: 'F03[C-O]', strength: 0.85, relation: oxygen, rationale: C-O pairs grow with the oxygen count.}
  - {from: SdO, to: SdssC, strength: 0.8, relation: carbonyl, rationale: They describe the two atoms of a carbonyl group.}
  - {from: nArCOOR, to: SdO, strength: 0.7, relation: carbonyl, rationale: Esters contain a carbonyl oxygen.}
  - {from: nX, to: nCRX3, strength: 0.8, relation: halogens, rationale: A trihalomethyl group holds three halogens.}
  - {from: nX, to: nHM, strength: 0.85, relation: halogens, rationale: 'Chlorine, bromine and iodine are heavy atoms.'}
  - {from: nX, to: 'B03[C-Cl]', strength: 0.8, relation: halogens, rationale: Chlorine is a halogen.}
  - {from: nX, to: 'B01[C-Br]', strength: 0.75, relation: halogens, rationale: Bromine is a halogen.}
  - {from: 'B01[C-Br]', to: 'B04[C-Br]', strength: 0.95, relation: halogens, rationale: Both signal bromine.}
  - {from: SpMax_L, to: SM6_L, strength: 0.9, relation: Laplacian, rationale: High moments follow the leading eigenvalue.}
  - {from: SpMax_L, to: SpMax_A, strength: 0.9, relation: branching, rationale: Both eigenvalues grow with branching.}
  - {from: SpMax_L, to: TI2_L, strength: 0.6, relation: Laplacian, rationale: Both come from the Laplacian spectrum.}
  - {from: TI2_L, to: LOC, strength: 0.7, relation: shape, rationale: Both are large for long chains.}
  - {from: SpMax_B(m), to: SM6_B(m), strength: 0.95, relation: Burden matrix, rationale: High moments follow the leading eigenvalue.}
  - {from: HyWi_B(m), to: SM6_B(m), strength: 0.85, relation: Burden matrix, rationale: Both come from the mass-weighted matrix.}
  - {from: SpMax_B(m), to: nHM, strength: 0.75, relation: mass, rationale: Heavy atoms dominate the mass-weighted spectrum.}
  - {from: SpPosA_B(p), to: Mi, strength: 0.6, relation: electronic, rationale: Polarisability falls as ionisation potential rises.}
  - {from: Me, to: Mi, strength: 0.75, relation: electronic, rationale: Electronegativity and ionisation potential go together.}
  - {from: Me, to: J_Dz(e), strength: 0.6, relation: electronic, rationale: The index is weighted by electronegativity.}
  - {from: Me, to: Psi_i_A, strength: 0.65, relation: electronic, rationale: Intrinsic states grow with electronegativity.}
  - {from: Psi_i_1d, to: Psi_i_A, strength: 0.75, relation: intrinsic state, rationale: They are variants of one index.}
  - {from: nCb-, to: C-026, strength: 0.85, relation: aromatic substitution, rationale: Both count substituted aromatic carbons.}
  - {from: nCb-, to: C%, strength: 0.6, relation: aromaticity, rationale: Aromatic molecules are rich in carbon.}
  - {from: nCIR, to: nCrt, strength: 0.75, relation: rings, rationale: Tertiary ring carbons join fused rings.}
  - {from: nCIR, to: nCb-, strength: 0.65, relation: rings, rationale: Benzene rings are circuits.}
  - {from: NssssC, to: nCp, strength: 0.7, relation: branching, rationale: Branch points add chain ends.}
  - {from: NssssC, to: nCRX3, strength: 0.65, relation: branching, rationale: A trihalomethyl carbon has four single bonds.}
