"""Option likelihoods: from the log-probabilities of a reply's first token, or else from the option that it names."""

import math
import re
from collections.abc import Sequence

from vla_core.models.messages import ModelReply
from vla_core.models.replies import THINKING_BEGINS, UnusableReply
from vla_core.status import Fault

MAX_LOGPROB = 1e-3  # 0, but for rounding
# Of all the options together. Below it the model was about to say something else, and their ratio is noise.
MIN_OPTIONS_PROBABILITY = 0.01
SENTENCE_END = re.compile(r"[.!]\s|\n")
# The article, where a reply might have the option of that letter.
ARTICLE = re.compile(r"\b[aA] (?=(?!or\b|and\b|is\b)[a-z])")
NEGATION = re.compile(r"\b(not|no|cannot|never|neither)\b|n['\u2019]t\b", re.IGNORECASE)


class NoLikelihoods(Fault):
    """The first token of this reply says nothing of the options."""


class NoLogprobs(NoLikelihoods):
    """Nor will that of any other: the model gives no log-probabilities, or it thinks first."""


def option_probabilities(reply: ModelReply, options: Sequence[str], author: str, min_probability: float) -> list[float]:
    """Normalised to sum to 1. A token counts for an option if it begins that option and no other."""
    if not reply.log_likelihoods:
        raise NoLogprobs(f"{author} gives no token likelihoods (logprobs).")
    likeliest = reply.text or max(reply.log_likelihoods, key=reply.log_likelihoods.__getitem__)
    if reply.has_reasoning or THINKING_BEGINS.search(likeliest):
        raise NoLogprobs(f"{author} thinks before it answers, so its first token is no choice.")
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
        raise NoLikelihoods(
            f"No likely first token of {author} tells {', '.join(options)} apart: together they have a probability "
            f"of {total:.2g}, and it begins with {likeliest!r}."
        )
    return [weight / total for weight in weights]


def named_option(answer: str, options: Sequence[str]) -> int:
    """The index of the option that the answer begins with, or else of the only one in its first sentence."""
    sentence = SENTENCE_END.split(answer.strip())[0]
    if any(len(option) == 1 for option in options):
        sentence = ARTICLE.sub("", sentence)
    patterns = [rf"(?<!\w){re.escape(option.strip())}(?!\w)" for option in options]
    for index, pattern in enumerate(patterns):
        if re.match(rf"\W*{pattern}[*`\"']*(\Z|[,.:;!)]|\s+[-\u2013\u2014(])", sentence, re.IGNORECASE):
            return index
    named = [index for index, pattern in enumerate(patterns) if re.search(pattern, sentence, re.IGNORECASE)]
    if len(named) == 1 and not NEGATION.search(re.sub(patterns[named[0]], "", sentence, flags=re.IGNORECASE)):
        return named[0]
    raise UnusableReply(f"It must be one of these, alone: {', '.join(options)}.")
