# Where things belong on the desk, and the skills that a learned policy is asked for.
allow_other_instructions: true  # with VoxPoser, any object may go to any place
tasks:
  - instruction: Put the bottle in the box.
  - instruction: Put the can in the bin.
  - instruction: Put the paper ball in the bin.
  - instruction: Put the pen in the pen holder.
  - instruction: Hand me the bottle.
  - instruction: Hand me the pen.
  - instruction: Hand me the screwdriver.
  - instruction: Wave hello.
