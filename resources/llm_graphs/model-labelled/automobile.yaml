# Model-labelled from the column descriptions and general knowledge. Not Gemini's, and not the paper's graph.
format_version: 1
dataset: automobile
model: Claude (model-labelled)
date: '2027-01-02'
notes: Body size, engine, fuel and market position form four clusters, joined by weight.
edges:
  - {from: wheel-base, to: length, strength: 0.95, relation: body size, rationale: The wheelbase takes up most of a car's length.}
  - {from: length, to: width, strength: 0.85, relation: body size, rationale: Longer cars are built wider.}
  - {from: length, to: curb-weight, strength: 0.85, relation: body size, rationale: A larger body weighs more.}
  - {from: wheel-base, to: height, strength: 0.6, relation: body size, rationale: Saloons and wagons are both taller and longer between the axles than coupes.}
  - {from: body-style, to: num-of-doors, strength: 0.9, relation: body design, rationale: 'Coupes and convertibles have two doors, most saloons four.'}
  - {from: body-style, to: height, strength: 0.75, relation: body design, rationale: Wagons are tall and sports bodies low.}
  - {from: normalized-losses, to: num-of-doors, strength: 0.65, relation: insurance, rationale: Two-door cars draw higher claims.}
  - {from: normalized-losses, to: body-style, strength: 0.65, relation: insurance, rationale: Sporty bodies draw higher claims.}
  - {from: normalized-losses, to: make, strength: 0.6, relation: insurance, rationale: Repair costs and drivers differ by brand.}
  - {from: bore, to: engine-size, strength: 0.9, relation: engine geometry, rationale: Displacement grows with the square of the bore.}
  - {from: stroke, to: engine-size, strength: 0.85, relation: engine geometry, rationale: Displacement is proportional to the stroke.}
  - {from: num-of-cylinders, to: engine-size, strength: 0.9, relation: engine geometry, rationale: Displacement is summed over the cylinders.}
  - {from: engine-type, to: num-of-cylinders, strength: 0.65, relation: engine design, rationale: V layouts have six or more cylinders.}
  - {from: engine-size, to: horsepower, strength: 0.9, relation: power, rationale: Larger engines deliver more power.}
  - {from: aspiration, to: horsepower, strength: 0.75, relation: power, rationale: A turbocharger raises power.}
  - {from: peak-rpm, to: horsepower, strength: 0.65, relation: power, rationale: Power is torque times engine speed.}
  - {from: fuel-type, to: compression-ratio, strength: 0.95, relation: combustion, rationale: Diesel engines ignite by high compression.}
  - {from: fuel-type, to: fuel-system, strength: 0.9, relation: combustion, rationale: Diesel needs its own injection system.}
  - {from: city-mpg, to: highway-mpg, strength: 0.95, relation: economy, rationale: Both measure fuel economy.}
  - {from: curb-weight, to: city-mpg, strength: 0.85, relation: economy, rationale: Moving more mass takes more fuel.}
  - {from: horsepower, to: highway-mpg, strength: 0.75, relation: economy, rationale: Powerful engines use more fuel.}
  - {from: make, to: price, strength: 0.85, relation: market, rationale: Brands occupy price ranges.}
  - {from: horsepower, to: price, strength: 0.8, relation: market, rationale: Power costs money.}
  - {from: drive-wheels, to: engine-location, strength: 0.7, relation: drivetrain, rationale: Rear engines drive the rear wheels.}
  - {from: drive-wheels, to: price, strength: 0.6, relation: market, rationale: Rear-wheel drive marks luxury and sports cars.}
