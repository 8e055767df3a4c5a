description: Molecular descriptors of chemicals. The task is to predict ready biodegradability.
credit: Mansouri, Ringsted, Ballabio, Todeschini and Consonni (2013)
source: {openml: 1494, numbered: true}
target: class
rows: 1055
labels: {"1": NRB, "2": RB}
columns:
  SpMax_L: leading Laplacian eigenvalue
  J_Dz(e): Balaban-like index from Barysz distances weighted by electronegativity
  nHM: heavy atoms
  F01[N-N]: N-N atom pairs at topological distance 1
  F04[C-N]: C-N atom pairs at topological distance 4
  NssssC: quaternary carbon atoms
  nCb-: benzene-ring carbons that bear a substituent
  C%: carbon's percentage of all atoms
  nCp: primary sp3 carbon atoms at chain ends
  nO: oxygen atoms
  F03[C-N]: C-N atom pairs at topological distance 3
  SdssC: E-state total of =C< carbons
  HyWi_B(m): hyper-Wiener-like index from the Burden matrix weighted by mass
  LOC: lopping centric index, a measure of branching
  SM6_L: Laplacian spectral moment of order 6
  F03[C-O]: C-O atom pairs at topological distance 3
  Me: average atomic electronegativity on Sanderson's scale
  Mi: average atomic ionisation potential
  nN-N: hydrazine groups
  nArNO2: aromatic nitro groups
  nCRX3: trihalomethyl groups
  SpPosA_B(p): scaled positive spectral sum from the Burden matrix weighted by polarisability
  nCIR: ring circuits
  B01[C-Br]: presence of a C-Br pair at topological distance 1
  B03[C-Cl]: presence of a C-Cl pair at topological distance 3
  N-073: nitrogen atoms bound to two or three aromatic rings
  SpMax_A: leading adjacency eigenvalue (Lovasz-Pelikan index)
  Psi_i_1d: pseudoconnectivity index of intrinsic states, variant 1d
  B04[C-Br]: presence of a C-Br pair at topological distance 4
  SdO: E-state total of =O oxygens
  TI2_L: Mohar's second index, from Laplacian eigenvalues
  nCrt: tertiary sp3 ring carbons
  C-026: aromatic carbon atoms bound to a heteroatom
  F02[C-N]: C-N atom pairs at topological distance 2
  nHDon: atoms that can donate a hydrogen bond
  SpMax_B(m): leading eigenvalue of the Burden matrix weighted by mass
  Psi_i_A: pseudoconnectivity index of intrinsic states, mean of variant S
  nN: nitrogen atoms
  SM6_B(m): spectral moment of order 6 from the Burden matrix weighted by mass
  nArCOOR: aromatic esters
  nX: halogen atoms
