"""The four classifiers and their grids. Each scores its grid with as few fits as possible."""

import json
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from itertools import product
from pathlib import Path
from tempfile import TemporaryDirectory
from threading import Lock
from typing import Any, ClassVar

import numpy as np
from sklearn.linear_model import LogisticRegression
from sklearn.svm import SVC
from sklearn.tree import DecisionTreeClassifier

from serrata.reactivation import predictors
from serrata.reactivation.inputs import DesignMatrix
from serrata.reactivation.predictors import Predictor
from serrata.stats.arrays import BoolArray, FloatArray
from serrata.stats.estimators import Forest, fit_tree

type Hyperparameters = Mapping[str, float]
type FitResult = tuple[Predictor, FloatArray | None]

MAX_KERNEL_ROWS = 3000
MIN_SAMPLES_PER_LEAF = 3
# CatBoost keeps its logger and interrupt handler in globals, and two fits at once can crash it.
_CATBOOST_LOCK = Lock()


class Learner(ABC):
    name: ClassVar[str]
    title: ClassVar[str]
    grid: ClassVar[Mapping[str, Sequence[float]]]
    selects: ClassVar[bool] = True
    """Whether it sees only the columns that GBDT importance selects."""
    gives_log_odds: ClassVar[bool] = True

    def __init__(self, seed: int) -> None:
        self.seed = seed

    @property
    def candidates(self) -> list[Hyperparameters]:
        return [
            dict(zip(self.grid, values, strict=True)) for values in product(*self.grid.values())
        ]

    @abstractmethod
    def score_grid(
        self, design: DesignMatrix, events: BoolArray, held_out: DesignMatrix
    ) -> list[FloatArray]:
        """Return the scores of the `held_out` rows for each of `candidates`."""

    @abstractmethod
    def fit(self, design: DesignMatrix, events: BoolArray, settings: Hyperparameters) -> FitResult:
        """Return the stored predictor, and its column importances if they are reported."""


class LogisticLearner(Learner):
    name, title, selects = "logistic", "Penalised logistic regression", False
    grid: ClassVar = {"C": (0.003, 0.01, 0.03, 0.1, 0.3, 1, 3)}

    def make_estimator(self, C: float = 1, **settings: float) -> Any:
        """Return the classifier for an inverse penalty `C`, the name that study.json stores."""
        return LogisticRegression(max_iter=1000, alpha=1 / C, **settings)

    def score_grid(
        self, design: DesignMatrix, events: BoolArray, held_out: DesignMatrix
    ) -> list[FloatArray]:
        model = self.make_estimator(warm_start=True)
        path = (model.set_params(alpha=1 / C).fit(design, events) for C in self.grid["C"])
        return [fitted.decision_function(held_out) for fitted in path]

    def fit(self, design: DesignMatrix, events: BoolArray, settings: Hyperparameters) -> FitResult:
        model = self.make_estimator(**settings).fit(design, events)
        weights, bias = model.coef_[0].tolist(), model.intercept_[0]
        return predictors.LinearPredictor(weights=weights, bias=bias), None


class RandomForestLearner(Learner):
    name, title = "random_forest", "Random forest"
    grid: ClassVar = {"max_depth": (3, 5, 9), "n_estimators": (100, 200)}

    def fit_forest(
        self, design: DesignMatrix, events: BoolArray, settings: Hyperparameters
    ) -> Forest:
        rows, random = np.asarray(design, np.float32), np.random.RandomState(self.seed)
        classes, count, trees = events.astype(int), len(events), []
        for _ in range(int(settings["n_estimators"])):
            weights = np.bincount(random.randint(count, size=count), minlength=count).astype(float)
            tree = DecisionTreeClassifier(
                max_depth=settings["max_depth"],
                max_features="sqrt",
                min_samples_leaf=MIN_SAMPLES_PER_LEAF,
                random_state=random,
            )
            trees.append(fit_tree(tree, rows, classes, weights))
        return Forest.from_estimator(trees)

    def score_grid(
        self, design: DesignMatrix, events: BoolArray, held_out: DesignMatrix
    ) -> list[FloatArray]:
        """Fit one forest: a smaller one is its first trees, a shallower one its upper nodes."""
        forest = self.fit_forest(design, events, self.candidates[-1])
        by_depth = (
            forest.predict_per_tree(held_out, int(depth)) for depth in self.grid["max_depth"]
        )
        return [
            predictors.convert_votes_to_log_odds(votes[:, : int(count)].mean(axis=1))
            for votes in by_depth
            for count in self.grid["n_estimators"]
        ]

    def fit(self, design: DesignMatrix, events: BoolArray, settings: Hyperparameters) -> FitResult:
        return predictors.ForestPredictor(forest=self.fit_forest(design, events, settings)), None


class SvmLearner(Learner):
    name, title, gives_log_odds = "svm", "Support vector machine", False
    grid: ClassVar = {"gamma": (0.003, 0.015, 0.075), "C": (0.3, 1, 3, 10)}

    def make_estimator(self, **settings: Any) -> Any:
        return SVC(class_weight="balanced", **settings)

    def score_grid(
        self, design: DesignMatrix, events: BoolArray, held_out: DesignMatrix
    ) -> list[FloatArray]:
        """Compute the distances once, and each kernel once for all values of C."""
        design, events = self._subsample_rows(design, events)
        distances = [
            predictors.compute_squared_distances(rows, design) for rows in (design, held_out)
        ]
        scores = []
        for gamma in self.grid["gamma"]:
            kernel, held_kernel = (np.exp(-gamma * values) for values in distances)
            for cost in self.grid["C"]:
                model = self.make_estimator(kernel="precomputed", C=cost).fit(kernel, events)
                weights = np.bincount(model.support_, model.dual_coef_[0], len(design))
                scores.append(held_kernel @ weights + model.intercept_[0])
        return scores

    def fit(self, design: DesignMatrix, events: BoolArray, settings: Hyperparameters) -> FitResult:
        model = self.make_estimator(**settings).fit(*self._subsample_rows(design, events))
        predictor = predictors.SvmPredictor(
            vectors=model.support_vectors_.tolist(),
            weights=model.dual_coef_[0].tolist(),
            bias=model.intercept_[0],
            gamma=settings["gamma"],
        )
        return predictor, None

    def _subsample_rows(
        self, design: DesignMatrix, events: BoolArray
    ) -> tuple[DesignMatrix, BoolArray]:
        """Undersample the majority class, since a kernel grows with the square of the rows."""
        if len(events) <= MAX_KERNEL_ROWS:
            return design, events
        probabilities = 1 / np.bincount(events)[events.astype(int)] / 2
        rng = np.random.default_rng(self.seed)
        rows = rng.choice(len(events), MAX_KERNEL_ROWS, replace=False, p=probabilities)
        return design[rows], events[rows]


class CatBoostLearner(Learner):
    name, title = "catboost", "CatBoost"
    grid: ClassVar = {"depth": (2, 4), "l2_leaf_reg": (3, 15), "iterations": (25, 50, 100, 200)}

    def make_estimator(self, **settings: float) -> Any:
        from catboost import CatBoostClassifier

        return CatBoostClassifier(
            learning_rate=0.06,
            border_count=32,
            boost_from_average=True,
            leaf_estimation_iterations=1,
            random_seed=self.seed,
            thread_count=1,
            logging_level="Silent",
            allow_writing_files=False,
            **settings,
        )

    def score_grid(
        self, design: DesignMatrix, events: BoolArray, held_out: DesignMatrix
    ) -> list[FloatArray]:
        """Fit only the longest runs: a shorter run is their first trees."""
        scores = []
        for settings in self.candidates:
            if settings["iterations"] == self.grid["iterations"][-1]:
                with _CATBOOST_LOCK:
                    model = self.make_estimator(**settings).fit(design, events.astype(int))
                    scores += [
                        model.predict(held_out, "RawFormulaVal", ntree_end=count, thread_count=1)
                        for count in self.grid["iterations"]
                    ]
        return scores

    def fit(self, design: DesignMatrix, events: BoolArray, settings: Hyperparameters) -> FitResult:
        with _CATBOOST_LOCK, TemporaryDirectory() as directory:
            model = self.make_estimator(**settings).fit(design, events.astype(int))
            model.save_model(str(path := Path(directory, "trees.json")), format="json")
            saved, importances = json.loads(path.read_bytes()), model.feature_importances_
        trees = tuple(
            predictors.ObliviousTree(
                features=tuple(split["float_feature_index"] for split in tree["splits"] or ()),
                borders=tuple(split["border"] for split in tree["splits"] or ()),
                leaves=tree["leaf_values"],
            )
            for tree in saved["oblivious_trees"]
        )
        boosted = predictors.BoostedPredictor(trees=trees, bias=model.get_scale_and_bias()[1])
        return boosted, importances


LEARNERS = (LogisticLearner, RandomForestLearner, SvmLearner, CatBoostLearner)
