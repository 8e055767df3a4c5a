# Mean balanced accuracies in the KnowsTFM paper, by track and selection.
panels:
  source: the mean of 8 nano checkpoints on CuMiDa-42 # Tables 11 to 14; the random graph is from Table 15
  top100: {zero_shot: 0.509, full: 0.767, lora: 0.776, knowstfm: 0.788, random_graph: 0.789}
  top50_rnd50: {zero_shot: 0.501, full: 0.741, lora: 0.751, knowstfm: 0.768, random_graph: 0.767}
  top25_rnd75: {zero_shot: 0.489, full: 0.712, lora: 0.726, knowstfm: 0.746, random_graph: 0.742}
  rnd100: {zero_shot: 0.478, full: 0.655, lora: 0.668, knowstfm: 0.684, random_graph: 0.681}
general:
  source: NanoTabICL big-prior, base on all 13 tables # Table 30
  all:
    zero_shot: 0.414
    full: 0.728
    lora: 0.729
    random_graph: 0.724
    llm_graph: 0.616
    knowstfm: 0.726
    full_sweep: 0.722
    knowstfm_sweep: 0.730
networks:
  source: NanoTabICL big-prior, base on the paper's own samples and targets # Table 5
  all:
    zero_shot: 0.510
    full: 0.697
    lora: 0.701
    knowstfm: 0.701
    wikidata_direct: 0.697
    wikidata_one_hop: 0.699
    wikidata_ancestor: 0.695
    wikidata_union: 0.699
    random_graph: 0.694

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
