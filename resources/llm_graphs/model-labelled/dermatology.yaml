# Model-labelled from the column descriptions and general knowledge. Not Gemini's, and not the paper's graph.
format_version: 1
dataset: dermatology
model: Claude (model-labelled)
date: '2027-01-02'
notes: Findings cluster by the disease that they are typical of.
edges:
  - {from: clubbing_of_the_rete_ridges, to: elongation_of_the_rete_ridges, strength: 0.95, relation: psoriasis, rationale: Psoriatic ridges are both long and clubbed.}
  - {from: elongation_of_the_rete_ridges, to: thinning_of_the_suprapapillary_epidermis, strength: 0.9, relation: psoriasis, rationale: The plates thin as papillae and ridges lengthen.}
  - {from: spongiform_pustule, to: munro_microabcess, strength: 0.9, relation: psoriasis, rationale: Both are collections of neutrophils in the epidermis.}
  - {from: PNL_infiltrate, to: munro_microabcess, strength: 0.85, relation: neutrophils, rationale: The microabscesses consist of neutrophils.}
  - {from: PNL_infiltrate, to: spongiform_pustule, strength: 0.8, relation: neutrophils, rationale: The pustules consist of neutrophils.}
  - {from: parakeratosis, to: disappearance_of_the_granular_layer, strength: 0.85, relation: keratinisation, rationale: Parakeratosis lies over a lost granular layer.}
  - {from: parakeratosis, to: scaling, strength: 0.75, relation: keratinisation, rationale: Faulty keratinisation shows as scale.}
  - {from: parakeratosis, to: hyperkeratosis, strength: 0.75, relation: keratinisation, rationale: Both are changes of the stratum corneum.}
  - {from: acanthosis, to: elongation_of_the_rete_ridges, strength: 0.8, relation: hyperplasia, rationale: Both come from epidermal growth.}
  - {from: knee_and_elbow_involvement, to: scalp_involvement, strength: 0.8, relation: psoriasis, rationale: These are the classic sites of psoriasis.}
  - {from: family_history, to: knee_and_elbow_involvement, strength: 0.55, relation: psoriasis, rationale: Psoriasis runs in families and favours extensor skin.}
  - {from: erythema, to: scaling, strength: 0.8, relation: appearance, rationale: Together they define this group of diseases.}
  - {from: definite_borders, to: scaling, strength: 0.65, relation: psoriasis, rationale: Psoriatic plaques are scaly and sharply outlined.}
  - {from: polygonal_papules, to: oral_mucosal_involvement, strength: 0.9, relation: lichen planus, rationale: Both are clinical signs of lichen planus.}
  - {from: polygonal_papules, to: koebner_phenomenon, strength: 0.7, relation: lichen planus, rationale: Its papules appear along scratches.}
  - {from: polygonal_papules, to: itching, strength: 0.7, relation: lichen planus, rationale: Its papules itch.}
  - {from: polygonal_papules, to: band-like_infiltrate, strength: 0.85, relation: lichen planus, rationale: The band underlies the papules.}
  - {from: band-like_infiltrate, to: vacuolisation_and_damage_of_basal_layer, strength: 0.95, relation: interface dermatitis, rationale: The infiltrate attacks the basal layer.}
  - {from: vacuolisation_and_damage_of_basal_layer, to: melanin_incontinence, strength: 0.9, relation: interface dermatitis, rationale: Damaged basal cells release pigment.}
  - {from: saw-tooth_appearance_of_retes, to: band-like_infiltrate, strength: 0.9, relation: lichen planus, rationale: The infiltrate erodes the ridges into points.}
  - {from: saw-tooth_appearance_of_retes, to: focal_hypergranulosis, strength: 0.85, relation: lichen planus, rationale: Both are hallmarks on biopsy.}
  - {from: band-like_infiltrate, to: inflammatory_monoluclear_inflitrate, strength: 0.7, relation: inflammation, rationale: The band consists of mononuclear cells.}
  - {from: follicular_papules, to: follicular_horn_plug, strength: 0.95, relation: pityriasis rubra pilaris, rationale: Plugged follicles form the papules.}
  - {from: follicular_horn_plug, to: perifollicular_parakeratosis, strength: 0.95, relation: pityriasis rubra pilaris, rationale: Parakeratosis flanks the plugs.}
  - {from: Age, to: follicular_papules, strength: 0.5, relation: pityriasis rubra pilaris, rationale: The disease has a juvenile form.}
  - {from: spongiosis, to: exocytosis, strength: 0.85, relation: eczematous pattern, rationale: Inflammatory cells enter the spongiotic epidermis.}
  - {from: spongiosis, to: eosinophils_in_the_infiltrate, strength: 0.6, relation: eczematous pattern, rationale: Eosinophils accompany eczema.}
  - {from: fibrosis_of_the_papillary_dermis, to: itching, strength: 0.65, relation: chronic dermatitis, rationale: Long scratching causes fibrosis.}
  - {from: fibrosis_of_the_papillary_dermis, to: acanthosis, strength: 0.65, relation: chronic dermatitis, rationale: Both belong to lichenification.}
