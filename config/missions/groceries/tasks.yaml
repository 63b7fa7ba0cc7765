# The skills that a plan for LIBERO's grocery scenes may use.
tasks:
  - instruction: Put the alphabet soup in the basket.
  - instruction: Put the bbq sauce in the basket.
  - instruction: Put the butter in the basket.
  - instruction: Put the chocolate pudding in the basket.
  - instruction: Put the cream cheese in the basket.
  - instruction: Put the ketchup in the basket.
  - instruction: Put the milk in the basket.
  - instruction: Put the orange juice in the basket.
  - instruction: Put the salad dressing in the basket.
  - instruction: Put the tomato sauce in the basket.
