# One look, while exploring.
float64 x
float64 y
float64 yaw
float64 relevance      # of the view to the question, from 0 to 1
float64[] likelihoods  # of the choices, from this view; none if it was not asked
