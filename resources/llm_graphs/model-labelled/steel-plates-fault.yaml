# Model-labelled from the column descriptions and general knowledge. Not Gemini's, and not the paper's graph.
format_version: 1
dataset: steel-plates-fault
model: Claude (model-labelled)
date: '2027-01-02'
notes: Position, size, shape, brightness and plate form five clusters.
edges:
  - {from: X_Minimum, to: X_Maximum, strength: 0.95, relation: position, rationale: They bound the flaw horizontally.}
  - {from: Y_Minimum, to: Y_Maximum, strength: 0.95, relation: position, rationale: They bound the flaw vertically.}
  - {from: X_Minimum, to: Edges_Index, strength: 0.7, relation: position, rationale: Distance to the edge follows from the position.}
  - {from: Pixels_Areas, to: LogOfAreas, strength: 1.0, relation: size, rationale: One is a transform of the other.}
  - {from: LogOfAreas, to: SigmoidOfAreas, strength: 0.95, relation: size, rationale: Both transform the area.}
  - {from: Pixels_Areas, to: X_Perimeter, strength: 0.85, relation: size, rationale: Larger flaws have longer outlines.}
  - {from: Pixels_Areas, to: Y_Perimeter, strength: 0.85, relation: size, rationale: Larger flaws have longer outlines.}
  - {from: X_Perimeter, to: Y_Perimeter, strength: 0.8, relation: size, rationale: They are the two parts of the outline.}
  - {from: Pixels_Areas, to: Sum_of_Luminosity, strength: 0.9, relation: size, rationale: The sum runs over the flaw's pixels.}
  - {from: Pixels_Areas, to: Empty_Index, strength: 0.6, relation: shape, rationale: Emptiness compares the area with the box.}
  - {from: Log_X_Index, to: Outside_X_Index, strength: 0.85, relation: size, rationale: Both measure horizontal extent.}
  - {from: Log_X_Index, to: LogOfAreas, strength: 0.8, relation: size, rationale: Area grows with width.}
  - {from: Log_Y_Index, to: LogOfAreas, strength: 0.8, relation: size, rationale: Area grows with length.}
  - {from: X_Perimeter, to: Edges_X_Index, strength: 0.7, relation: shape, rationale: The score relates outline to extent.}
  - {from: Y_Perimeter, to: Edges_Y_Index, strength: 0.7, relation: shape, rationale: The score relates outline to extent.}
  - {from: Orientation_Index, to: Square_Index, strength: 0.8, relation: shape, rationale: Both come from the aspect ratio.}
  - {from: Orientation_Index, to: Outside_Global_Index, strength: 0.8, relation: shape, rationale: Both tell which side is longer.}
  - {from: Orientation_Index, to: Log_X_Index, strength: 0.7, relation: shape, rationale: Orientation compares width with length.}
  - {from: Orientation_Index, to: Log_Y_Index, strength: 0.7, relation: shape, rationale: Orientation compares width with length.}
  - {from: Minimum_of_Luminosity, to: Luminosity_Index, strength: 0.85, relation: brightness, rationale: The mean lies above the minimum.}
  - {from: Maximum_of_Luminosity, to: Luminosity_Index, strength: 0.85, relation: brightness, rationale: The mean lies below the maximum.}
  - {from: Minimum_of_Luminosity, to: Maximum_of_Luminosity, strength: 0.75, relation: brightness, rationale: Together they give the contrast.}
  - {from: TypeOfSteel_A300, to: TypeOfSteel_A400, strength: 1.0, relation: plate, rationale: The grades exclude each other.}
  - {from: TypeOfSteel_A300, to: Steel_Plate_Thickness, strength: 0.6, relation: plate, rationale: Grades are rolled to different gauges.}
  - {from: Length_of_Conveyer, to: Steel_Plate_Thickness, strength: 0.55, relation: production, rationale: Both belong to a production setup.}
