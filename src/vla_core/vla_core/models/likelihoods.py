"""Option likelihoods: the probability of each option, from the log-probabilities of a reply's first token."""

import math
from collections.abc import Sequence

from vla_core.models.messages import ModelReply
from vla_core.models.replies import THINKING_BEGINS
from vla_core.status import BadSetup, Fault

MAX_LOGPROB = 1e-3  # 0, but for rounding
# Of all the options together. Below it the model was about to say something else, and their ratio is noise.
MIN_OPTIONS_PROBABILITY = 0.01


def option_probabilities(reply: ModelReply, options: Sequence[str], author: str, min_probability: float) -> list[float]:
    """Normalised to sum to 1. A token counts for an option if it begins that option and no other."""
    if reply.has_reasoning or THINKING_BEGINS.search(reply.text):
        raise Fault(
            f"{author} thinks before it answers, so its first token is no choice. "
            "Turn its thinking off at the server, or choose another model."
        )
    if not reply.log_likelihoods:
        raise BadSetup(f"{author} gives no token likelihoods (logprobs). Choose a model that does.")
    words = [option.strip().casefold() for option in options]
    weights = [0.0] * len(words)
    for token, logprob in reply.log_likelihoods.items():
        if math.isnan(logprob) or logprob > MAX_LOGPROB:
            raise Fault(f"{author} gave the token {token!r} a logprob of {logprob}, which is no log-probability.")
        prefix = token.strip().casefold()
        matches = [index for index, word in enumerate(words) if prefix and word.startswith(prefix)]
        if len(matches) == 1:
            weights[matches[0]] += math.exp(logprob)
    total = sum(weights)
    if total < min_probability:
        likeliest = reply.text or max(reply.log_likelihoods, key=reply.log_likelihoods.__getitem__)
        raise Fault(
            f"No likely first token of {author} tells {', '.join(options)} apart: together they have a probability "
            f"of {total:.2g}, and it begins with {likeliest!r}."
        )
    return [weight / total for weight in weights]
