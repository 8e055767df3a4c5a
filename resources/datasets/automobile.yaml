description: Cars sold in the United States in 1985. The task is to tell those that insurers rate as risky.
credit: Jeffrey C. Schlimmer (1987)
source: {openml: 9}
target: symboling
rows: 159
complete_rows_only: true
# The paper gives no rule. This is the one cut of the -3 to +3 rating that yields its 73.6% majority.
labels: {"-3": safe, "-2": safe, "-1": safe, "0": safe, "1": safe, "2": risky, "3": risky}
categorical: [make, fuel-type, aspiration, num-of-doors, body-style, drive-wheels, engine-location, engine-type,
              num-of-cylinders, fuel-system]
columns:
  normalized-losses: insurance payout per vehicle and year, compared with cars of like size
  make: brand of the car
  fuel-type: petrol or diesel
  aspiration: naturally aspirated or turbocharged engine
  num-of-doors: two or four doors
  body-style: shape of the body, such as sedan, hatchback or wagon
  drive-wheels: front-, rear- or four-wheel drive
  engine-location: front or rear engine
  wheel-base: wheelbase (inches)
  length: overall length of the vehicle (inches)
  width: overall width of the vehicle (inches)
  height: overall height of the vehicle (inches)
  curb-weight: weight without load or passengers (pounds)
  engine-type: arrangement of camshafts and valves
  num-of-cylinders: cylinder count
  engine-size: swept volume of the engine (cubic inches)
  fuel-system: kind of carburettor or fuel injection
  bore: inner diameter of a cylinder
  stroke: distance that a piston travels
  compression-ratio: compression ratio in the cylinders
  horsepower: greatest power of the engine
  peak-rpm: revolutions per minute at greatest power
  city-mpg: miles per gallon in city driving
  highway-mpg: miles per gallon in highway driving
  price: list price (dollars)
