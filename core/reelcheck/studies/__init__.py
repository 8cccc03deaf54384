"""Further analyses of a stored decision. None calls a model or can change the decision."""
