"""Referral-warranted ROP, as the e-ROP study defines it."""

from enum import StrEnum

from serrata.rop.findings import Coverage, Findings
from serrata.rop.rules.evaluator import list_possible_cases
from serrata.rop.rules.guideline_schema import ReferralRow
from serrata.rop.rules.guidelines import Guideline
from serrata.rop.rules.sources import RuleSchema, read_builtin_rules


class _ReferralFile(RuleSchema, frozen=True):
    referral: tuple[ReferralRow, ...]


class Answer(StrEnum):
    """The answer to a question that uncertain input may leave open."""

    YES = "yes"
    POSSIBLE = "possible"
    NO = "no"

    @classmethod
    def from_booleans(cls, answers: set[bool]) -> Answer:
        """Combine the `answers` of every possible case."""
        return cls.POSSIBLE if len(answers) > 1 else cls.YES if True in answers else cls.NO


def assess_referral(findings: Findings, guideline: Guideline) -> Answer:
    """Check for zone I ROP, stage 3 or worse, plus disease, or a finding that `guideline` adds."""
    rows = read_builtin_rules("referral", _ReferralFile).referral + guideline.referral
    answers = {
        any(row.when.matches_case(case) for row in rows) for case in list_possible_cases(findings)
    }
    if findings.coverage is Coverage.INCOMPLETE or not findings.disc_seen or findings.unread_view:
        answers.add(True)  # it may lie in the retina that was not seen
    return Answer.from_booleans(answers)
