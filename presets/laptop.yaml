# Real data on two cores: the configuration behind results/laptop/. Give data_dir, since the panels stand in for
# CuMiDa's and cannot be downloaded. Where a budget is below the paper's, the caption says so.
name: laptop
build: [table1, table4, table5, table15, figure6]
command: snakemake TARGET --cores 2 --configfile presets/laptop.yaml --config data_dir=DIR

# The two `-quarter` checkpoints were pretrained on 250 batches of the small prior, where the paper has 1,000.
priors:
  tabicl_quarter: {generator: tabicl, features: [5, 60], rows: 300, max_classes: 8, dump: {tables: 1000, batch: 4, seed: 2402}}
recipes:
  short: {name: paper, steps: 2000}
models:
  nanotabicl-quarter: {label: "NanoTabICL quarter-prior, small", backbone: nanotabicl-small, prior: tabicl_quarter, recipe: paper}
  nanotabpfn-quarter: {label: "NanoTabPFN quarter-prior, small", backbone: nanotabpfn-small, prior: tabicl_quarter, recipe: short}
  default: {tuning: {max_steps: 30}} # it is made to work untuned

llm_graphs: resources/llm_graphs/model-labelled

panels:
  label: real expression panels that stand in for CuMiDa-42
  datasets:
    - ALL_Chiaretti_molbiol
    - ALL_Yeoh
    - Asthma_Pandey
    - Bladder_Dyrskjot
    - Bladder_GSE89_stage
    - BreastColon_Chowdary
    - Colorectal_GSE24550_msi
    - Colorectal_GSE4183
    - Diabetes_GSE19420
    - HeadNeck_GDS2520
    - Huntington_Borovecki
    - Leukemia_Armstrong
    - Marfan_GDS2960
    - Melanoma_GDS2735
    - Ovary_GSE12470
    - Ovary_GSE51088_grade
    - Ovary_GSE8842_histotype
    - P53_Subramanian
    - Prostate_GDS2545
    - Prostate_GSE6956C
    - Renal_GSE781
    - Sarcoma_Nakayama
  graph_label: the PrimeKG stand-in
  selections: [top50_rnd50]
  models: [nanotabpfn-small-small, nanotabicl-quarter, default]
  exceptions:
    - &one_seed {models: [nanotabicl-quarter, nanotabpfn-small-small, nanotabicl-small-small], seeds: [0]}
    - &one_tuned_seed {models: [default], arms: [full, lora, knowstfm, random_graph, shuffled_map, diagonal, llm_graph], seeds: [0]}
    - {models: [nanotabpfn-small-small, nanotabicl-small-small], arms: [diagonal], seeds: []}

general:
  models: &models [nanotabicl-quarter, default]
  arms: [zero_shot, full, lora, random_graph, llm_graph, knowstfm]
  tuning: {max_steps: 100}
  exceptions: &larger_tables [*one_seed, *one_tuned_seed, {models: [default], tuning: {max_steps: 10}}]

networks:
  models: *models
  tuning: {max_steps: 100}
  exceptions: *larger_tables

attention: {model: nanotabpfn-quarter, dataset: Prostate_GDS2545}

# The whole protocol, on a NanoTabPFN that learns in seconds from small tables.
graph_priors:
  priors: [erdos_renyi, ba_hierarchical, ba_random, stochastic_block, uniform_mixture, er_heavy_mixture, curriculum, feedback]
  tasks:
    - Amazon_employee_access
    - Bank_Customer_Churn
    - Diabetes130US
    - E-CommereShippingData
    - Fitness_Club
    - GiveMeSomeCredit
    - HR_Analytics_Job_Change_of_Data_Scientists
    - MIC
    - Marketing_Campaign
    - anneal
    - bank-marketing
    - blood-transfusion-service-center
    - churn
    - coil2000_insurance_policies
    - credit-g
    - credit_card_clients_default
    - diabetes
    - heloc
    - in_vehicle_coupon_recommendation
    - jm1
    - maternal_health_risk
    - online_shoppers_intention
    - polish_companies_bankruptcy
    - qsar-biodeg
    - seismic-bumps
    - splice
    - students_dropout_and_academic_success
    - website_phishing
  seeds: [0, 1]
  settings: {width: 32, heads: 2, hidden: 64, layers: 3}
  recipe: {steps: 800, batch: 2, precision: float32}
  shape: {nodes: [5, 12], node_columns: [1, 2], support_rows: [32, 64], query_rows: 32}
  search: {trials: 3, steps: 400}
