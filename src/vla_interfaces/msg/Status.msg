# Why a request ended. Mirrors vla_core.status.Code.
uint8 OK=0
uint8 FAILED=1        # tried, and did not achieve it
uint8 REFUSED=2       # bad or unsafe input; nothing moved because of it
uint8 BUSY=3          # someone else owns the robot
uint8 CANCELED=4
uint8 STOPPED=5       # the latched stop is engaged
uint8 TIMEOUT=6       # the deadline passed, on the robot's clock
uint8 EPISODE_OVER=7  # the benchmark ended the episode; it does not say with what outcome
uint8 ERROR=8         # a fault in the stack, which says nothing about the skill
uint8 BAD_SETUP=9     # a fault that trying again cannot mend
uint8 RESTARTED=10    # the benchmark laid out another scene within the episode; send the goal again

uint8 code
string message
