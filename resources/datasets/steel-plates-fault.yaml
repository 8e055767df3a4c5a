description: Image measurements of flaws on stainless steel plates. The task is to tell seven kinds of flaw apart.
credit: Semeion, Research Center of Sciences of Communication
source: {openml: 40982, numbered: true}  # 1504 is a two-class version whose features give the class away
target: fault
rows: 1941
categorical: [TypeOfSteel_A300, TypeOfSteel_A400]
columns:
  X_Minimum: left edge of the flaw's bounding box
  X_Maximum: right edge of the flaw's bounding box
  Y_Minimum: start of the flaw along the plate
  Y_Maximum: end of the flaw along the plate
  Pixels_Areas: pixels that the flaw covers
  X_Perimeter: horizontal part of the flaw's outline
  Y_Perimeter: vertical part of the flaw's outline
  Sum_of_Luminosity: brightness summed over the flaw
  Minimum_of_Luminosity: brightness of the flaw's darkest pixel
  Maximum_of_Luminosity: brightness of the flaw's lightest pixel
  Length_of_Conveyer: conveyor belt length
  TypeOfSteel_A300: plate of steel grade A300
  TypeOfSteel_A400: plate of steel grade A400
  Steel_Plate_Thickness: plate thickness
  Edges_Index: score for the flaw's position relative to the plate's edges
  Empty_Index: score for the unfilled share of the bounding box
  Square_Index: score for how near the bounding box is to a square
  Outside_X_Index: horizontal extent score
  Edges_X_Index: horizontal edge score
  Edges_Y_Index: vertical edge score
  Outside_Global_Index: combined extent score
  LogOfAreas: flaw area on a log scale
  Log_X_Index: horizontal size on a log scale
  Log_Y_Index: vertical size on a log scale
  Orientation_Index: score for whether the flaw lies horizontally or vertically
  Luminosity_Index: mean brightness score
  SigmoidOfAreas: flaw area passed through a sigmoid
