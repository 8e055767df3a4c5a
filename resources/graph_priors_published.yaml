# Scheuer, Nipken and Pfitzenmaier, "Graph Sampling Priors for nanoTabPFN". AUC is over 38 tasks; the difference from
# Erdős–Rényi, the wins and p are over the 32 that pass the minority-class filter.
erdos_renyi: {auc: 0.716, sd: 0.122}
ba_hierarchical: {auc: 0.702, sd: 0.127, difference: -0.016, wins: 9 of 32, p: "0.006"}
ba_random: {auc: 0.683, sd: 0.132, difference: -0.033, wins: 6 of 32, p: "< 0.001"}
stochastic_block: {auc: 0.674, sd: 0.133, difference: -0.042, wins: 4 of 32, p: "< 0.001"}
uniform_mixture: {auc: 0.736, sd: 0.121, difference: 0.013, wins: 18 of 32, p: "0.012"}
er_heavy_mixture: {auc: 0.685, sd: 0.122, difference: -0.039, wins: 3 of 32, p: "< 0.001"}
