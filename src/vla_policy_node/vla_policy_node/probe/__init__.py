"""`vla probe`: diagnoses why a learned policy scores low."""
