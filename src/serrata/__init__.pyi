# The public API. `__init__.py` reads this file, and imports each name on first use.
from . import laser as laser
from .errors import InputError as InputError
from .laser.case import LaserCase as LaserCase
from .laser.pipeline import check_plan as check_plan
from .laser.pipeline import compare_patterns as compare_patterns
from .laser.pipeline import plan_laser as plan_laser
from .laser.prognosis.feature_comparison import laser_features as laser_features
from .laser.prognosis.pipeline import laser_study as laser_study
from .reactivation.pipeline import study_reactivation as study_reactivation
from .reactivation.prediction import predict_reactivation as predict_reactivation
from .reactivation.template import write_reactivation_template as write_reactivation_template
from .rop.advice import advise as advise
from .rop.findings import Findings as Findings
from .rop.rules.eligibility import eligibility as eligibility
from .rop.screening.pipeline import screen as screen
from .rop.screening.results import Screening as Screening
from .training.evaluation.infant import evaluate as evaluate
from .training.pipelines.classifier import train_classifier as train_classifier
from .training.pipelines.grader import train_grader as train_grader
from .training.pipelines.structures import train_structures as train_structures

__version__: str
