# Mean balanced accuracies in the KnowsTFM paper, by track, selection and model. `mean` is that of the 8 nano checkpoints.
panels: # Tables 11 to 14, but for cells that cover only some panels. The random graph is from Table 15
  data: CuMiDa-42
  top100:
    nanotabicl-big-base: {zero_shot: 0.603, full: 0.797, lora: 0.808, knowstfm: 0.809}
    nanotabicl-big-small: {zero_shot: 0.544, full: 0.778, lora: 0.784, knowstfm: 0.778}
    nanotabicl-small-base: {zero_shot: 0.662, full: 0.810, lora: 0.826, knowstfm: 0.829}
    nanotabicl-small-small: {zero_shot: 0.498, full: 0.772, lora: 0.789, knowstfm: 0.793}
    nanotabpfn-big-base: {zero_shot: 0.427, full: 0.747, lora: 0.744, knowstfm: 0.766}
    nanotabpfn-big-small: {zero_shot: 0.439, full: 0.736, lora: 0.747, knowstfm: 0.774}
    nanotabpfn-small-base: {zero_shot: 0.446, full: 0.756, lora: 0.752, knowstfm: 0.774}
    nanotabpfn-small-small: {zero_shot: 0.451, full: 0.740, lora: 0.758, knowstfm: 0.784}
    mean: {zero_shot: 0.509, full: 0.767, lora: 0.776, knowstfm: 0.788, random_graph: 0.789}
    tabicl-v2: {zero_shot: 0.905}
    tabpfn-v2.6: {zero_shot: 0.903}
  top50_rnd50:
    nanotabicl-big-base: {zero_shot: 0.582, full: 0.772, lora: 0.796, knowstfm: 0.793}
    nanotabicl-big-small: {zero_shot: 0.543, full: 0.748, lora: 0.758, knowstfm: 0.767}
    nanotabicl-small-base: {zero_shot: 0.649, full: 0.792, lora: 0.808, knowstfm: 0.815}
    nanotabicl-small-small: {zero_shot: 0.475, full: 0.751, lora: 0.767, knowstfm: 0.768}
    nanotabpfn-big-base: {zero_shot: 0.427, full: 0.733, lora: 0.723, knowstfm: 0.747}
    nanotabpfn-big-small: {zero_shot: 0.441, full: 0.706, lora: 0.719, knowstfm: 0.757}
    nanotabpfn-small-base: {zero_shot: 0.443, full: 0.724, lora: 0.720, knowstfm: 0.733}
    nanotabpfn-small-small: {zero_shot: 0.448, full: 0.704, lora: 0.720, knowstfm: 0.767}
    mean: {zero_shot: 0.501, full: 0.741, lora: 0.751, knowstfm: 0.768, random_graph: 0.767}
    tabicl-v2: {zero_shot: 0.893, full: 0.884, lora: 0.884, knowstfm: 0.876}
    tabpfn-v2.6: {zero_shot: 0.892, full: 0.862, lora: 0.857, knowstfm: 0.865}
  top25_rnd75:
    nanotabicl-big-base: {zero_shot: 0.557, full: 0.745, lora: 0.764, knowstfm: 0.762}
    nanotabicl-big-small: {zero_shot: 0.522, full: 0.713, lora: 0.732, knowstfm: 0.741}
    nanotabicl-small-base: {zero_shot: 0.620, full: 0.771, lora: 0.776, knowstfm: 0.793}
    nanotabicl-small-small: {zero_shot: 0.461, full: 0.719, lora: 0.745, knowstfm: 0.742}
    nanotabpfn-big-base: {zero_shot: 0.428, full: 0.703, lora: 0.694, knowstfm: 0.720}
    nanotabpfn-big-small: {zero_shot: 0.436, full: 0.676, lora: 0.694, knowstfm: 0.736}
    nanotabpfn-small-base: {zero_shot: 0.441, full: 0.701, lora: 0.705, knowstfm: 0.723}
    nanotabpfn-small-small: {zero_shot: 0.448, full: 0.671, lora: 0.700, knowstfm: 0.748}
    mean: {zero_shot: 0.489, full: 0.712, lora: 0.726, knowstfm: 0.746, random_graph: 0.742}
    tabicl-v2: {zero_shot: 0.891}
    tabpfn-v2.6: {zero_shot: 0.888}
  rnd100:
    nanotabicl-big-base: {zero_shot: 0.521, full: 0.679, lora: 0.709, knowstfm: 0.706}
    nanotabicl-big-small: {zero_shot: 0.500, full: 0.663, lora: 0.677, knowstfm: 0.687}
    nanotabicl-small-base: {zero_shot: 0.593, full: 0.712, lora: 0.736, knowstfm: 0.717}
    nanotabicl-small-small: {zero_shot: 0.450, full: 0.665, lora: 0.680, knowstfm: 0.667}
    nanotabpfn-big-base: {zero_shot: 0.434, full: 0.631, lora: 0.636, knowstfm: 0.669}
    nanotabpfn-big-small: {zero_shot: 0.435, full: 0.618, lora: 0.634, knowstfm: 0.681}
    nanotabpfn-small-base: {zero_shot: 0.442, full: 0.640, lora: 0.635, knowstfm: 0.663}
    nanotabpfn-small-small: {zero_shot: 0.448, full: 0.630, lora: 0.636, knowstfm: 0.680}
    mean: {zero_shot: 0.478, full: 0.655, lora: 0.668, knowstfm: 0.684, random_graph: 0.681}
    tabicl-v2: {zero_shot: 0.868, full: 0.831, lora: 0.841, knowstfm: 0.832}
    tabpfn-v2.6: {zero_shot: 0.852}
general: # Table 30
  data: all 13 tables
  all:
    nanotabicl-big-base:
      zero_shot: 0.414
      full: 0.728
      lora: 0.729
      random_graph: 0.724
      llm_graph: 0.616
      knowstfm: 0.726
      full_sweep: 0.722
      knowstfm_sweep: 0.730
    nanotabpfn-big-base:
      zero_shot: 0.408
      full: 0.708
      lora: 0.710
      random_graph: 0.700
      llm_graph: 0.435
      knowstfm: 0.697
      full_sweep: 0.707
      knowstfm_sweep: 0.724
    tabicl-v2:
      zero_shot: 0.763
      full: 0.743
      lora: 0.749
      random_graph: 0.752
      llm_graph: 0.722
      knowstfm: 0.749
    tabpfn-v2.6:
      zero_shot: 0.764
      full: 0.750
      lora: 0.747
      random_graph: 0.749
      llm_graph: 0.408
      knowstfm: 0.750
networks: # Table 5
  data: the paper's own samples and targets
  all:
    nanotabicl-big-base:
      zero_shot: 0.510
      full: 0.697
      lora: 0.701
      knowstfm: 0.701
      wikidata_direct: 0.697
      wikidata_one_hop: 0.699
      wikidata_ancestor: 0.695
      wikidata_union: 0.699
      random_graph: 0.694
    nanotabpfn-big-base:
      zero_shot: 0.502
      full: 0.700
      lora: 0.701
      knowstfm: 0.708
      wikidata_direct: 0.706
      wikidata_one_hop: 0.706
      wikidata_ancestor: 0.701
      wikidata_union: 0.701
      random_graph: 0.705

# Table 31: the share of column pairs in Wikidata's union. The random control matches it where no QID file is at hand.
union_density:
  automobile: 0.173
  cirrhosis: 0.647
  dermatology: 0.070
  diabetes_pima: 0.643
  glass: 1.0
  glioma: 0.921
  heart-h: 0.564
  heart-statlog: 0.551
  hepatitis: 0.708
  QSAR-biodeg: 0.0
  SPECT: 0.0
  steel-plates-fault: 0.088
  stroke: 0.467
