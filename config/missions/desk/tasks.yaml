# The skills that a plan for the desk may use.
tasks:
  - instruction: Put the bottle in the box.
  - instruction: Put the can in the bin.
  - instruction: Put the paper ball in the bin.
  - instruction: Put the pen in the pen holder.
  - instruction: Hand me the bottle.
  - instruction: Hand me the pen.
  - instruction: Hand me the screwdriver.
  - instruction: Wave hello.
