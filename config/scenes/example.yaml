# A desk of your own: see docs/scenes.md. Lengths are in metres and angles in degrees.
# The arm's base is the origin, x points away from it, y to its left, and the table's top is z = 0.
table:
  colour: "#dcc49a"
  pattern: wood

objects:
  # Models from the catalogue. An object without a position gets a new one in each episode.
  - model: mug
    colour: blue
  - model: phone
    region: {x: [0.25, 0.4], y: [-0.2, 0.0]}
  - model: basket
    fixed: true
    position: [0.16, 0.36]

  # Primitives
  - label: red block
    box: [0.04, 0.04, 0.04]
    colour: red
    mass: 0.03
  - label: green block
    box: [0.04, 0.04, 0.04]
    colour: green
    mass: 0.03
  - label: white tray
    name: tray
    container: [0.2, 0.14, 0.02]
    colour: white
    fixed: true
    position: [0.16, -0.36]
    yaw: 20

  # A mesh, by its path from this file
  - label: yellow wedge
    mesh: wedge.obj
    scale: 0.001
    colour: yellow

goals:
  - instruction: Put the mug on the tray.
    objects: [mug]
    onto: tray
  - instruction: Put all the blocks in the basket.
    objects: [red_block, green_block]
    into: basket
  - instruction: Put the phone on the tray.
    objects: [phone]
    onto: tray
