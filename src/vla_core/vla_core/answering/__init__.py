"""Question answering by rule: what a question asks about, and the answers that a scene gives."""
