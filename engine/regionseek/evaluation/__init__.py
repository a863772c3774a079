"""Measure retrieval against labels."""

from regionseek.evaluation.options import EvaluationOptions
from regionseek.evaluation.report import Evaluation, Measures, MethodResult, Tuning
from regionseek.evaluation.run import evaluate

__all__ = ["Evaluation", "EvaluationOptions", "Measures", "MethodResult", "Tuning", "evaluate"]
