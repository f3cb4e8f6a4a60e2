"""The factors of the reactivation paper, and the columns that go with them in the template."""

from dataclasses import dataclass
from enum import StrEnum

INFANT, EYE, OUTCOME = "infant", "eye", "reactivation"
FOLLOW_UP, TREATMENT_DATE = "follow_up_months", "treatment_date"
PHOTOGRAPHS, SIMULATED = "photographs", "simulated"


class ColumnKind(StrEnum):
    """The type by which a column's cells are parsed."""

    NUMBER = "number"
    WEEKS = "weeks"
    GRAMS = "grams"
    KILOGRAMS = "kilograms"
    FLAG = "yes/no"
    CATEGORY = "category"


UNITS = {ColumnKind.WEEKS: "weeks", ColumnKind.GRAMS: "g", ColumnKind.KILOGRAMS: "kg"}
NO_YES = ("no", "yes")
DRUGS = ("aflibercept", "bevacizumab", "conbercept", "ranibizumab")
SYNONYMS = {
    **dict.fromkeys(["f", "girl"], "female"),
    **dict.fromkeys(["m", "boy"], "male"),
    **dict.fromkeys(["eylea", "iva"], "aflibercept"),
    **dict.fromkeys(["avastin", "ivb"], "bevacizumab"),
    **dict.fromkeys(["lumitin", "ivc"], "conbercept"),
    **dict.fromkeys(["lucentis", "ivr"], "ranibizumab"),
    **{numeral: str(number) for number, numeral in enumerate(["i", "ii", "iii", "iv"], 1)},
}


@dataclass(frozen=True, slots=True)
class RiskFactor:
    name: str
    """The column's header."""
    label: str
    group: str
    kind: ColumnKind = ColumnKind.FLAG
    limits: tuple[float, float] | None = None
    levels: tuple[str, ...] = ()
    after_treatment: bool = False
    """Not known on the day of the injection, so not a predictor unless asked for."""

    @property
    def unit(self) -> str:
        return UNITS.get(self.kind, "")


def _make_flag_factors(group: str, *labels: str) -> list[RiskFactor]:
    names = (label.lower().replace(" ", "_").replace("-", "_") for label in labels)
    return [RiskFactor(*pair, group, levels=NO_YES) for pair in zip(names, labels, strict=True)]


FACTORS = (
    *_make_flag_factors(
        "Maternal",
        "Gestational hypertension",
        "Gestational diabetes",
        "Premature rupture of membranes",
        "Placental abruption",
        "Placenta previa",
        "Caesarean delivery",
        "In vitro fertilisation",
    ),
    RiskFactor("gestational_age_weeks", "Gestational age", "Infant", ColumnKind.WEEKS, (20, 45)),
    RiskFactor("birth_weight_g", "Birth weight", "Infant", ColumnKind.GRAMS, (200, 7000)),
    RiskFactor("sex", "Sex", "Infant", ColumnKind.CATEGORY, levels=("female", "male")),
    RiskFactor("apgar_1_minute", "Apgar score at 1 minute", "Infant", ColumnKind.NUMBER, (0, 10)),
    RiskFactor("apgar_5_minutes", "Apgar score at 5 minutes", "Infant", ColumnKind.NUMBER, (0, 10)),
    *_make_flag_factors(
        "Infant",
        "Multiple birth",
        "Asphyxia",
        "Sepsis",
        "Respiratory distress syndrome",
        "Bronchopulmonary dysplasia",
        "Pneumonia",
        "Intraventricular haemorrhage",
        "Necrotising enterocolitis",
        "Anaemia",
        "Hypoxic-ischaemic encephalopathy",
        "Atrial septal defect",
        "Ventricular septal defect",
        "Patent ductus arteriosus",
        "Pulmonary hypertension",
        "Jaundice",
    ),
    *_make_flag_factors("Treatment", "Mechanical ventilation", "Blood transfusion"),
    RiskFactor(
        "oxygen_after_treatment",
        "Oxygen after treatment",
        "Treatment",
        levels=NO_YES,
        after_treatment=True,
    ),
    RiskFactor(
        "pma_at_treatment_weeks",
        "Postmenstrual age at treatment",
        "ROP",
        ColumnKind.WEEKS,
        (26, 70),
    ),
    *_make_flag_factors("ROP", "Zone I", "Preretinal haemorrhage", "A-ROP"),
    RiskFactor("drug", "Anti-VEGF drug", "ROP", ColumnKind.CATEGORY, levels=DRUGS),
)
FACTORS_BY_NAME = {factor.name: factor for factor in FACTORS}
