"""The spellings of right and left."""

import unicodedata
from typing import Literal

Side = Literal["right", "left"]

EYE_SPELLINGS: dict[str, Side] = {
    **dict.fromkeys(["right", "od", "r", "re"], "right"),
    **dict.fromkeys(["left", "os", "l", "le"], "left"),
}
NO_SINGLE_EYE = frozenset({"both", "ou", "unknown"})


def parse_eye(text: str) -> Side | None:
    """Parse a side such as OD, O.S., R, LE or "Right eye"; return None for anything else."""
    word = unicodedata.normalize("NFKC", text).lower().replace(".", "").strip()
    return EYE_SPELLINGS.get(word.removesuffix("eye").strip(" _-"))
