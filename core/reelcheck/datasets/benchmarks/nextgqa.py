"""NExT-GQA. Its time spans are gold evidence, not windows, and are not read."""

from dataclasses import replace

from reelcheck.datasets.benchmarks import nextqa
from reelcheck.datasets.format import accuracy

FORMAT = replace(
    nextqa.FORMAT,
    title="NExT-GQA",
    metrics={"Acc@QA": accuracy},
    caveat="Acc@GQA needs a predicted time span, which no model is asked for.",
)
