r"""The alias table that every table reader uses, and header normalisation.

>>> resolve_headers(["Patient ID", "Laterality (R/L)", "Diet"], get_aliases("infant", "eye"))
['infant', 'eye', 'diet']
"""

import re
import unicodedata
from collections.abc import Mapping, Sequence

type Aliases = Mapping[str, str]
"""Maps a column key to a pattern for its headers, in lower case and without separators."""
NO_ALIASES: Aliases = {}

_PERSON = "infant|patient|baby|child|subject"
_PERSON_ID = (
    f"({_PERSON}|pat|pt|study|case|hosp(ital)?|mr|(medical)?record|chart|nhs|ip|reg)"
    "(id|no|number|code)|mrn|uhid|住院号"
)
_EXAMINATION = "exam(ination)?|visit|screening|photo(graph)?|imag(e|ing)|capture|study|acquisition"
_TREATMENT = "treatment|injection|inj|ivi|laser"
_DRUG = "(antivegf)?(drug|agent)(used|name)?|antivegf"
_GESTATION = "(gestation|gestationalage|ga)(atbirth)?"
_WEIGHT_UNIT = "(g|gms?|grams|kgs?)?"
_ACUITY = "(bc)?va|(visual)?acuity"
_MICRONS = "[u\N{GREEK SMALL LETTER MU}]m|microns"
_MEASURES = {
    "thickness": ("thickness|cmt|cst|crt|cft", f"({_MICRONS})?"),
    "acuity": (_ACUITY, ""),
    **{notation: (_ACUITY, notation) for notation in ("snellen", "decimal", "logmar", "letters")},
}
_TIMES = {"before": "before|pre(op)?|baseline", "after": "after|post(op)?|final"}

OUTCOME_ALIASES: Aliases = {
    f"{name}_{time}": f"(({measure})({when})|({when})({measure})){unit}"
    f"|({measure})?({name}({when})|({when}){name})"
    for name, (measure, unit) in _MEASURES.items()
    for time, when in _TIMES.items()
}
COORDINATE_ALIASES: Aliases = {
    f"{axis}_{unit}": f"{axis}({spellings})"
    for axis in "xy"
    for unit, spellings in {"um": _MICRONS, "mm": "mm", "px": "px|pixels"}.items()
}
ALIASES: Aliases = {
    # A bare `id` numbers photographs or spots, except in a table that has a row per infant.
    "infant": f"{_PERSON}|{_PERSON_ID}",
    "hospital_number": f"{_PERSON_ID}|unit(number|no)|infant|id",
    "eye": "(treated|study)?eye(side)?|side|laterality|odos|眼别",
    "image": "(image|photo(graph)?|picture)(file|path|name|filename)?|file(name|path)?|path",
    "photographs": "(fundus)?(photograph|photo|image)s?((file|path|folder)s?)?",
    "date": f"({_EXAMINATION})?date(time)?|dateof({_EXAMINATION})|datetaken"
    "|(examined|photographed|screened|taken)(on)?",
    "visit": "visit(id|no|number)?",
    "camera": "camera(model)?|device",
    "treatment": f"(rop|prior|previous)?treatment(given|type)?|therapy|{_DRUG}",
    "treatment_date": f"(first)?({_TREATMENT})date|date(of)?(first)?({_TREATMENT})"
    "|(treated|injected)on|date(treated|injected)",
    "drug": _DRUG,
    "date_of_birth": "dateofbirth|dob|birthdate|born(on)?",
    "name": "((infant|baby|patient|full)s?)?name",
    "first_name": "(first|fore|given)name",
    "surname": "(sur|last|family)name",
    "gestation_days": f"{_GESTATION}days",
    "gestation": f"{_GESTATION}((w|wks?|weeks?)(days|d)?)?",
    "birth_weight": f"(birthweight|birthwt|bwt?|weightatbirth){_WEIGHT_UNIT}",
    "weight": f"(weight|wt){_WEIGHT_UNIT}",
    "birth_order": "birthorder|twin(order|no|number)?",
    "sex": "sex|gender",
    "at_risk": "atrisk",
    "bed": "(bed|cot)(no|number)?",
    "parent": "(parent|mother|carer)s?(name)?",
    "phone": "(phone|telephone|mobile|contact)(no|number)?",
    "reactivation": "(rop)?(reactivat(ion|ed)|recurr(ence|ed))(yn|yesno|(\\d(yes|no)){2})?",
    "plan": "plan(id|no|number|name)?",
    **OUTCOME_ALIASES,
    **COORDINATE_ALIASES,
}

_BRACKETS = re.compile(r"[(\[]([^()\[\]]*)[)\]]")
# Other bracketed text may change the meaning, as in "Date (injection)" or "ID (mother)".
_ANNOTATION = re.compile(
    rf".*=.*|\w{{1,6}}([/,+]_?\w{{1,6}})+|[dmy_/]{{5,}}|g|gms?|grams|kgs?|w|wks?|weeks?|{_MICRONS}"
    r"|optional|required"
)


def normalise_header(name: str) -> str:
    """Normalise a header: "Treatment Date" becomes `treatment_date`."""
    name = re.sub(r"(?<=[a-z]{2})(?=[A-Z][a-z])", "_", unicodedata.normalize("NFKC", name))
    return re.sub(r"[\s_.-]+", "_", name.casefold()).strip("_")


def strip_punctuation(key: str) -> str:
    """Remove brackets and signs from a key: `birth_weight_(g)` becomes `birth_weight_g`."""
    return re.sub(r"[\W_]+", "_", key).strip("_")


def get_aliases(*keys: str) -> dict[str, str]:
    return {key: ALIASES[key] for key in keys}


def matches_alias(key: str, pattern: str) -> bool:
    """Test `key` against `pattern`, ignoring a bracketed unit, format, legend or abbreviation."""

    def remove_annotation(match: re.Match[str]) -> str:
        text = match[1].strip("_")
        return "" if _ANNOTATION.fullmatch(text) or _matches_whole(text, pattern) else match[0]

    return _matches_whole(key, pattern) or _matches_whole(
        _BRACKETS.sub(remove_annotation, key), pattern
    )


def resolve_headers(headers: Sequence[str], aliases: Aliases) -> list[str]:
    """Return each header's key. A header that equals a key takes precedence over its aliases."""
    keys = [*map(normalise_header, headers)]
    for matches in (_matches_whole, matches_alias):
        for target, pattern in aliases.items():
            if target not in keys:
                keys = [
                    target if key and key not in aliases and matches(key, pattern) else key
                    for key in keys
                ]
    return keys


def _matches_whole(key: str, pattern: str) -> bool:
    return any(
        re.fullmatch(pattern, strip_punctuation(key).replace("_", separator))
        for separator in ("", "_")
    )
