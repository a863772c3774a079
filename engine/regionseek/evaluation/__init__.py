"""Measure retrieval against labels."""

from regionseek.evaluation.measures import Measures, MethodResult
from regionseek.evaluation.options import EvaluationKeywords, EvaluationOptions
from regionseek.evaluation.report import Evaluation, Tuning
from regionseek.evaluation.run import evaluate

__all__ = ["Evaluation", "EvaluationKeywords", "EvaluationOptions", "Measures", "MethodResult", "Tuning", "evaluate"]
