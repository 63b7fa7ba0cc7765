"""Labels that users write: for a fixed place, a folder of photos, or a correction."""

import re
import unicodedata

MAX_LABEL_CHARACTERS = 60
LABEL_PATTERN = re.compile(r"[^\W_]+(?:[ '-][^\W_]+)*")
LEADING_ARTICLE = re.compile(r"^(?:the|an?) ")


def normalise_label(text: str) -> str:
    """In lower case, with single spaces and no article. Raises `ValueError` unless it is a few plain words."""
    plain = unicodedata.normalize("NFKC", text).replace("\N{RIGHT SINGLE QUOTATION MARK}", "'")
    words = plain.casefold().replace("_", " ").split()
    label = LEADING_ARTICLE.sub("", " ".join(words))
    if len(label) > MAX_LABEL_CHARACTERS or not LABEL_PATTERN.fullmatch(label):
        raise ValueError(
            f"{text.strip()[:MAX_LABEL_CHARACTERS]!r} is not a label. Write plain words, such as 'parts bin', "
            f"of at most {MAX_LABEL_CHARACTERS} characters"
        )
    return label
