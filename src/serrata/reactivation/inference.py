"""Inference of a column's type from its header and cells."""

import re
from collections import Counter
from collections.abc import Sequence
from difflib import get_close_matches
from functools import partial

import numpy as np

from serrata.errors import InputError
from serrata.io.headers import strip_punctuation
from serrata.io.tables import TableRow
from serrata.reactivation.columns import (
    MISSING_CODES,
    FactorColumn,
    get_normalised_text,
    is_minus,
    parse_flag,
    parse_legend,
    read_cells,
)
from serrata.reactivation.factors import FACTORS_BY_NAME, NO_YES, SYNONYMS, UNITS, ColumnKind

MAX_LEVELS = 20
DATES = "dates"
_MIN_PARSED_FRACTION = 0.8
_MAX_GRADES = 8
_LIMITS = {ColumnKind.WEEKS: (20, 70), ColumnKind.KILOGRAMS: (0.2, 7)}
_WEEKS = re.compile(r"gest|postmens|胎龄|孕周|(^|_)(e?ga|pma|pca)(_|$)")
_WEIGHT = re.compile(r"birth_?w(eigh)?t|weight_at_birth|出生体重|^(bwt?|wt|weight)(_k?g|_grams?)?$")
_GRAMS = re.compile(r"_(g|gm|grams?)$")
_NOMINAL = re.compile(
    r"(^|_)(drug|agent|medication|vegf|delivery|mode|method|route|type|group|category|cent(re|er)"
    r"|hospital|site|clinic|unit|ward|region|country|surgeon|doctor|race|ethnicity|sex|gender)"
    r"(_(used|given|name|code|no|number|of_.*))?$|^(药物|分娩方式|性别|医院|民族)"
)
_COUNT = re.compile(r"gravid|parit|apgar|count|number|score|(^|_)(n|age|days|weeks|dose)(_|$)|次")
_LEGEND = re.compile(r"\d_?[=:].*\d_?[=:]")
_DATE = re.compile(
    r"\d{1,4}([-/.])\d{1,2}\1\d{1,4}([ t].*)?"
    r"|\d{1,2}[- ][a-z]{3,9}[-, ]+\d{2,4}|[a-z]{3,9}\.? \d{1,2},? \d{4}"
)


def contains_dates(name: str, rows: Sequence[TableRow]) -> bool:
    words = [word for row in rows if (word := get_normalised_text(row, name))]
    # A workbook that has lost its formats keeps dates as day numbers.
    serial = re.search(r"(^|_)(date|dob)(_|$)", strip_punctuation(name))
    dates = sum(bool(_DATE.fullmatch(w) or (serial and w[:5].isdigit() and w[4:])) for w in words)
    return dates > len(words) / 2


def infer_column(
    name: str, rows: Sequence[TableRow], kind: ColumnKind | None = None
) -> FactorColumn | str:
    """Return the column's definition, or the reason why it cannot be a predictor.

    `kind` overrides the inferred type.
    """
    intact = (row for row in rows if not row.is_damaged(name))
    words = Counter(word for row in intact if (word := get_normalised_text(row, name)))
    if not words:
        return "empty"
    factor, filled_count = FACTORS_BY_NAME.get(strip_punctuation(name)), words.total()
    header = " ".join(rows[0].table.headers[name].replace("_", " ").split())
    label = factor.label if factor else header
    if "+" in words and (minuses := sum(is_minus(row, name) for row in rows)):
        return _make_column(name, label, words + Counter({"-": minuses}), ColumnKind.CATEGORY)
    if kind:
        return _make_column(name, label, words, kind)

    def compute_parsed_fraction(column: FactorColumn) -> float:
        return float(np.isfinite(read_cells([column], rows)[0]).sum() / filled_count)

    codes = _infer_codes(words)
    if codes and parse_legend(name).get("0") == "yes":
        return FactorColumn(name=name, label=label, kind=ColumnKind.CATEGORY, levels=codes)
    if factor:
        column = FactorColumn.model_validate(factor, from_attributes=True)
        column = column.model_copy(update={"name": name})
        # A hospital may code it in its own way, such as 1 and 2, or have further values.
        min_fraction = 1.0 if factor.kind is ColumnKind.CATEGORY else 0
        if factor.kind is ColumnKind.FLAG:
            min_fraction = 1 if codes and "0" not in codes else _MIN_PARSED_FRACTION
        if compute_parsed_fraction(column) >= min_fraction:
            return column
    if contains_dates(name, rows):
        return DATES
    flags = Counter({word: count for word, count in words.items() if parse_flag(word)})
    others = words - flags
    both = len(set(map(parse_flag, flags))) == 2
    # A few 2s among 0s and 1s are a count or a grade. Among yes and no they are typos.
    graded = any(word.isdigit() for word in flags) and any(word.isdigit() for word in others)
    if not others or (both and not graded and flags.total() >= 0.9 * filled_count):
        return FactorColumn(name=name, label=label, kind=ColumnKind.FLAG, levels=NO_YES)
    if codes and (factor or _is_categorical(name, codes)):
        return FactorColumn(name=name, label=label, kind=ColumnKind.CATEGORY, levels=codes)
    column = _infer_numeric_column(name, label, words, rows)
    # Among a few grades, a "3+" that recurs is a grade too, not a typo.
    min_fraction = _MIN_PARSED_FRACTION if len(words) <= MAX_LEVELS else 0.5
    if len(words) <= _MAX_GRADES:
        min_fraction = 0.95
    if compute_parsed_fraction(column) >= min_fraction or column.unit == "g":
        return column
    if len(words) > min(MAX_LEVELS, max(filled_count / 2, 2)):
        return "free text or an identifier"
    return _make_column(name, label, words, ColumnKind.CATEGORY)


def _make_column(name: str, label: str, words: Counter[str], kind: ColumnKind) -> FactorColumn:
    levels: tuple[str, ...] = NO_YES if kind is ColumnKind.FLAG else ()
    if kind is ColumnKind.CATEGORY:
        levels = _infer_codes(words) or _infer_levels(words)
        if len(levels) > MAX_LEVELS:
            raise InputError(f"{name!r} has {len(levels)} values; the limit is {MAX_LEVELS}.")
    unit, limits = UNITS.get(kind, ""), _LIMITS.get(kind)
    label = (unit and re.sub(rf"[ ,]*\(?\b({unit}|wks?)\)?$", "", label, flags=re.I)) or label
    return FactorColumn(name=name, label=label, kind=kind, unit=unit, levels=levels, limits=limits)


def _infer_levels(words: Counter[str]) -> tuple[str, ...]:
    """Return the commonest spelling of each level. A rare word near a common one is a typo."""
    common = [word for word in words if words[word] > 4]
    spellings: dict[str, str] = {}
    for word in sorted(words, key=lambda word: (-words[word], word in SYNONYMS, word)):
        if not (words[word] <= 2 and word.isalpha() and get_close_matches(word, common, 1, 0.85)):
            spellings.setdefault(SYNONYMS.get(word, word), word)
    return tuple(sorted(spellings.values()))


def _infer_codes(words: Counter[str]) -> tuple[str, ...]:
    """Return the integer codes, if nearly every cell is one. An isolated 9 or 99 is "unknown"."""
    numbers = {int(word): word for word in words if re.fullmatch("[0-9]{1,6}", word)}
    if sum(words[word] for word in numbers.values()) < 0.95 * words.total():
        return ()
    codes = [n for n in sorted(numbers) if n not in (*MISSING_CODES, 9) or n - 1 in numbers]
    return tuple(numbers[code] for code in codes) if 1 < len(codes) <= MAX_LEVELS else ()


def _is_categorical(name: str, codes: tuple[str, ...]) -> bool:
    """Decide by the header, or else accept 1, 2, 3: a count would start at 0."""
    if _LEGEND.search(name):
        return True
    if _COUNT.search(key := strip_punctuation(name)) or _WEEKS.search(key):
        return False
    unbracketed = strip_punctuation(re.sub(r"[(\[].*", "", name))
    nominal = _NOMINAL.search(unbracketed) and not re.search("_(at|in|to|before)_", key)
    return bool(nominal) or codes == tuple("1234")[: len(codes)]


def _infer_numeric_column(
    name: str, label: str, words: Counter[str], rows: Sequence[TableRow]
) -> FactorColumn:
    column = partial(_make_column, name, label, words)
    numbers = read_cells([column(ColumnKind.NUMBER)], rows)[0]
    numbers = numbers[np.isfinite(numbers)]
    median = np.median(numbers) if len(numbers) else np.nan
    key = strip_punctuation(name)
    with_days = any(re.fullmatch(r"[2-6]\d ?(\+ ?\d|w).*", word) for word in words)
    if with_days or (_WEEKS.search(key) and 20 <= median <= 60):
        return column(ColumnKind.WEEKS)
    if _WEIGHT.search(key) or _mixes_grams_and_kilograms(numbers):
        if _GRAMS.search(key) or 200 <= median <= 7000 or np.isnan(median):
            return column(ColumnKind.GRAMS)
        if 0.2 <= median <= 7 and (key.endswith("kg") or (numbers % 1).any()):
            return column(ColumnKind.KILOGRAMS)
    if "weight" in key and _GRAMS.search(key) and 500 <= median <= 5000:
        return column(ColumnKind.GRAMS)
    return column(ColumnKind.NUMBER).model_copy(update={"limits": _infer_limits(numbers)})


def _mixes_grams_and_kilograms(numbers: np.ndarray) -> bool:
    """Test whether `numbers` are infants' weights in both units."""
    numbers = numbers[~np.isin(numbers, MISSING_CODES)]
    kilograms, grams = (
        numbers[(numbers >= 0.3 * unit) & (numbers <= 5 * unit)] for unit in (1, 1000)
    )
    return bool(
        (kilograms % 1).any() and len(grams) and len(kilograms) + len(grams) >= 0.97 * len(numbers)
    )


def _infer_limits(numbers: np.ndarray) -> tuple[float, float] | None:
    """Return limits that exclude a missing-value code, such as 999, far from all other values."""
    coded = np.isin(numbers, MISSING_CODES)
    if len(np.unique(numbers[~coded])) == 3:
        coded |= numbers == 9  # As in 0, 1 and 9 for "no", "yes" and "unknown".
    if coded.all() or not coded.any():
        return None
    rest = numbers[~coded]
    low, high = rest.min() - 3 * np.ptp(rest), rest.max() + 3 * np.ptp(rest)
    return (low, high) if ((numbers < low) | (numbers > high)).any() else None
