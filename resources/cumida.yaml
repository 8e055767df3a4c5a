# The 42 CuMiDa panels of the paper's Table 9 (Feltes et al., 2019), as TISSUE_SERIES.
url: https://sbcb.inf.ufrgs.br/data/cumida/Genes/{tissue}/{series}/{tissue}_{series}.csv

# By the Affymetrix chip that their probe ids belong to, which is not always the platform that CuMiDa's catalogue lists.
platforms:
  GPL570:  # U133 Plus 2.0
    [Bladder_GSE31189, Brain_GSE15824, Brain_GSE50161, Breast_GSE26910, Breast_GSE42568, Breast_GSE45827,
     Breast_GSE7904, Colorectal_GSE21510, Colorectal_GSE32323, Colorectal_GSE41328, Colorectal_GSE8671,
     Gastric_GSE19826, Gastric_GSE79973, Leukemia_GSE63270, Leukemia_GSE71935, Liver_GSE62232, Lung_GSE18842,
     Lung_GSE19804, Lung_GSE27262, Pancreatic_GSE16515, Prostate_GSE26910, Prostate_GSE46602, Prostate_GSE55945,
     Renal_GSE53757, Renal_GSE66270]
  GPL571:  # U133A 2.0
    [Breast_GSE10797, Colorectal_GSE44861, Leukemia_GSE14317, Liver_GSE14520_U133_2]
  GPL96:  # U133A
    [Colorectal_GSE77953, Leukemia_GSE22529_U133A, Leukemia_GSE28497, Leukemia_GSE9476, Liver_GSE22405,
     Liver_GSE60502, Lung_GSE7670, Ovary_GSE6008, Renal_GSE6344_U133A]
  GPL97:  # U133B
    [Leukemia_GSE22529_U133B, Renal_GSE6344_U133B]
  GPL8300:  # U95Av2
    [Prostate_GSE6919_U95Av2]
  GPL92:  # U95B
    [Prostate_GSE6919_U95B]

# CuMiDa publishes no sums. These two are known from public copies.
checksums:
  Breast_GSE45827: sha256:24b88d07d67ca3d0e350acf563e131059807df08ed60365c41e6627704869fc8
  Leukemia_GSE9476: sha256:ebabee4bd4b12c7bc624e4b556f402d293cb9e99a7c0f618c310d4b91fde4f1e
