"""When two spellings are one tag."""

import unicodedata


def clean_tag(text: str) -> str:
    """Lower case, composed accents, single spaces, and none of the invisible marks that pasting leaves."""
    visible = text.replace("\u200b", "").replace("\ufeff", "")
    return " ".join(unicodedata.normalize("NFC", visible).lower().split())
