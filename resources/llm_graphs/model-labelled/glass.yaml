# Model-labelled from the column descriptions and general knowledge. Not Gemini's, and not the paper's graph.
format_version: 1
dataset: glass
model: Claude (model-labelled)
date: '2027-01-02'
notes: Network formers and modifiers replace each other, and the heavy ones raise the refractive index.
edges:
  - {from: RI, to: Ca, strength: 0.9, relation: optics, rationale: Lime raises the refractive index.}
  - {from: RI, to: Si, strength: 0.75, relation: optics, rationale: Silica lowers the refractive index.}
  - {from: RI, to: Ba, strength: 0.7, relation: optics, rationale: Barium oxide raises the refractive index.}
  - {from: Na, to: K, strength: 0.85, relation: alkali fluxes, rationale: Soda and potash replace each other as flux.}
  - {from: Mg, to: Ca, strength: 0.9, relation: alkaline earths, rationale: Both stabilise the glass and come from dolomite.}
  - {from: Ca, to: Ba, strength: 0.7, relation: alkaline earths, rationale: Barium replaces calcium in special glass.}
  - {from: Mg, to: Ba, strength: 0.6, relation: alkaline earths, rationale: Window glass has magnesium and optical glass barium.}
  - {from: Al, to: Si, strength: 0.8, relation: network formers, rationale: Alumina joins the silica network.}
  - {from: Na, to: Si, strength: 0.7, relation: soda-lime glass, rationale: Soda lowers the melting point of silica.}
  - {from: Al, to: K, strength: 0.6, relation: raw material, rationale: Feldspar brings in both.}
  - {from: Fe, to: Si, strength: 0.5, relation: impurity, rationale: Iron comes in with the sand.}
