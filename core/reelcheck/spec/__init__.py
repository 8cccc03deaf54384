"""The Evaluation: its fields, its validation, and reading it from YAML."""

from reelcheck.spec.evaluation import AnswerFormat, Dataset, TargetCheck

__all__ = ["AnswerFormat", "Dataset", "TargetCheck"]
