"""One panel of every kind of model: scored, generating, behind llama-server, and Gemini."""

from reelcheck.pipeline.local_executor import LocalExecutor
from reelcheck.pipeline.run import run_evaluation
from reelcheck.pipeline.verify import verify_run
from reelcheck.store import layout
from reelcheck_ray.executor import RayExecutor
from tests.support.evaluations import Project
from tests.support.scripts import GEMINI

NAMES = ["gemini", "scored", "served", "writer"]


def test_all_four_are_reported_and_a_second_run_scores_and_pays_nothing(
    tmp_path, ray_cluster, tiny_models, llama_server, vendors
):
    project = Project.create(tmp_path, dict.fromkeys(("scored", "writer"), tiny_models["b"]))
    project.panel["models"][1] |= {"answer": "generate", "maxOutputTokens": 6, "temperature": 1}
    served = {"name": "served", "frameSize": 32, "cue": "Answer:"}
    project.panel["models"] += [
        llama_server | served | {"price": {"input": 0, "output": 0}},
        GEMINI | {"name": "gemini"},
    ]
    project.spec |= {"budgetUSD": 1, "targetCheck": {"finalCheck": {"resamples": 200}}}

    def run(executor):
        return run_evaluation(project.evaluation(), project.store, executor).report

    report = run(RayExecutor())
    assert {name: own.labelled for name, own in report.accuracy.items()} == dict.fromkeys(NAMES, 4)
    assert (report.calls.made, report.calls.failed, len(vendors.calls)) == (8 + 4 + 8 + 4, 0, 4)
    assert (list(report.generating), len(report.model_pairs)) == (["gemini", "writer"], 6)
    assert list(report.reliability.models) == ["scored", "served"]
    texts = project.result_rows(layout.GENERATED)
    assert [bool(row["text"] or row["thinking"]) for row in texts] == [True] * 8
    verify_run(project.namespace, project.namespace.find_run(report.run))

    bill = vendors.bill
    for executor in (RayExecutor(), LocalExecutor()):
        again = run(executor)
        assert (again.run, again.calls.made, again.calls.reused) == (report.run, 0, 24)
    assert (len(vendors.calls), vendors.bill) == (4, bill)

    # The seeds come from the calls, so that another store and executor get the same samples.
    project.store_uri = str(tmp_path / "other")
    run(LocalExecutor())
    assert project.result_rows(layout.GENERATED) == texts
