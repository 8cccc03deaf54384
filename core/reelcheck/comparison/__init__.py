"""Setting two runs, or two models, against each other on the questions that they share."""
