description: >-
  Clinical and biopsy findings, mostly graded from 0 to 3. The task is to tell six erythemato-squamous skin diseases apart:
  psoriasis, seborrhoeic dermatitis, lichen planus, pityriasis rosea, chronic dermatitis and pityriasis rubra pilaris.
credit: Nilsel Ilter and H. Altay Guvenir (1998)
source: {openml: 35}
target: class
rows: 366
categorical: [family_history]
columns:
  erythema: reddening of the skin
  scaling: flaking of the skin
  definite_borders: lesions with a clear outline
  itching: pruritus
  koebner_phenomenon: new lesions along scratches (Koebner's sign)
  polygonal_papules: flat, many-sided papules
  follicular_papules: papules centred on hair follicles
  oral_mucosal_involvement: lesions inside the mouth
  knee_and_elbow_involvement: lesions on knees and elbows
  scalp_involvement: lesions on the scalp
  family_history: a relative has had such a disease
  melanin_incontinence: pigment dropped from the epidermis into the dermis
  eosinophils_in_the_infiltrate: eosinophils among the infiltrating cells
  PNL_infiltrate: neutrophils among the infiltrating cells
  fibrosis_of_the_papillary_dermis: scarring of the upper dermis
  exocytosis: migration of white blood cells into the epidermis
  acanthosis: thickening of the stratum spinosum
  hyperkeratosis: thickening of the stratum corneum
  parakeratosis: cell nuclei that persist in the stratum corneum
  clubbing_of_the_rete_ridges: rete ridges with swollen tips
  elongation_of_the_rete_ridges: rete ridges that reach deeper than usual
  thinning_of_the_suprapapillary_epidermis: thinned suprapapillary plates
  spongiform_pustule: pustules of Kogoj in the epidermis
  munro_microabcess: clusters of neutrophils in the stratum corneum (Munro's microabscesses)
  focal_hypergranulosis: patchy thickening of the stratum granulosum
  disappearance_of_the_granular_layer: absent stratum granulosum
  vacuolisation_and_damage_of_basal_layer: vacuolar degeneration of the stratum basale
  spongiosis: fluid between the cells of the epidermis
  saw-tooth_appearance_of_retes: pointed, serrated rete ridges
  follicular_horn_plug: follicles plugged with keratin
  perifollicular_parakeratosis: parakeratosis beside the openings of follicles
  inflammatory_monoluclear_inflitrate: lymphocytes and monocytes in the dermis
  band-like_infiltrate: a lichenoid band of inflammatory cells under the epidermis
  Age: patient's age (years)
