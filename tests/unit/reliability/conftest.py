from tests.support.panels import one_other_fold_assignment  # noqa: F401
