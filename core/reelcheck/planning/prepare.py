"""Turning an Evaluation into a plan, and storing that plan as a run."""

from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from itertools import compress

import pyarrow as pa
import pyarrow.compute as pc

from reelcheck import digests
from reelcheck.calls.roles import roles_of
from reelcheck.comparison.baselines import pin_baseline
from reelcheck.datasets.read import find_format
from reelcheck.datasets.types import QuestionSet
from reelcheck.errors import IntegrityError, noting, raise_problems
from reelcheck.files import locations
from reelcheck.files.versions import FileVersion
from reelcheck.job.permissions import Permissions
from reelcheck.parallel import ParallelMap, map_here
from reelcheck.planning import split
from reelcheck.planning.checkpoints import Checkpoint
from reelcheck.planning.checksums import checksum_files, checksum_videos
from reelcheck.planning.earlier_protocols import protocol_warnings
from reelcheck.planning.earlier_runs import development_warnings, pin_development, take_decision
from reelcheck.planning.find_subtitles import find_subtitles
from reelcheck.planning.find_videos import scan_dataset
from reelcheck.planning.folder_digests import FolderDigests
from reelcheck.planning.parsers import match_with_best_parser, parser_versions
from reelcheck.planning.pin_models import files_to_load, find_checkpoints, pin_model, precision_of
from reelcheck.planning.probe_checks import probe_problems, probe_warnings
from reelcheck.planning.prompt_checks import prompt_problems, prompt_warnings
from reelcheck.providers.frames import pixel_budget_warning
from reelcheck.providers.ignored import ignored_settings
from reelcheck.providers.tariffs import Tariff, price_warning, tariff_of
from reelcheck.results.benchmark import Quirk
from reelcheck.runs.benchmark_questions import roster_to_bytes
from reelcheck.runs.fresh import begin_rounds, find_rounds
from reelcheck.runs.labels import sorted_labels_to_bytes
from reelcheck.runs.plan import PinnedRun, Plan, read_plan
from reelcheck.runs.questions import PlannedQuestions
from reelcheck.spec.evaluation import Evaluation, EvaluationSpec
from reelcheck.store import layout
from reelcheck.store.layout import Namespace, Run, RunHistory

_EXAMPLES = 5
_NOT_IN_ROUTING = {"budget_usd": None, "parser_version": None}
PRICE_WARNING = (
    "A list price has changed since this run began. New calls are charged to the budget at "
    "today's price, and the report's costs use the earlier one."
)


@dataclass(frozen=True)
class PreparedRun:
    """A plan, with the objects to store beside it and the present location of its files."""

    plan: Plan
    questions: PlannedQuestions
    objects: dict[str, bytes]
    videos: dict[str, FileVersion]  # by their name in the table
    weights: dict[str, list[FileVersion]]  # by model name; empty for a Hub model
    checkpoints: dict[str, Checkpoint]
    warnings: list[str]
    series: str
    sides_to_keep_in: RunHistory | None  # where to remember the split, if we chose it
    baseline: PinnedRun | None
    tariffs: dict[str, Tariff | None]  # today's, for new calls; a stored plan's may be older
    plan_file: bytes
    folders: FolderDigests

    @property
    def digest(self) -> str:
        """The run's digest: that of its plan.json, as it is or will be stored."""
        return digests.short(digests.of_bytes(self.plan_file))


def prepare(
    evaluation: Evaluation,
    namespace: Namespace,
    *,
    on_gpu: bool,
    permissions: Permissions | None = None,
    fresh: bool = False,
    models_of: Plan | None = None,
    parallel_map: ParallelMap = map_here,
) -> PreparedRun:
    """Read and pin the Evaluation's inputs, and raise one `InputError` for all their problems.

    If a stored run of this name has the same content, its plan is returned. Only the checksums of
    files and folders are written to the store; `commit` writes the rest. `models_of` is the plan of
    another dataset of the same suite, whose models are pinned for this one too. `parallel_map` runs
    the checksums of new videos.
    """
    spec, history = evaluation.spec, namespace.history(evaluation.metadata.name)
    unfinished = _unfinished_plan(history)
    if not history.suite:  # an unfinished dataset may be older than the suite's weights
        models_of = unfinished
    problems: list[str] = []
    commits = unfinished.dataset_commits if unfinished else {}
    scan = scan_dataset(spec.only_dataset, commits, permissions, problems)
    subtitles = find_subtitles(scan, permissions, problems)
    checkpoints = find_checkpoints(spec, models_of, permissions, problems)
    development = pin_development(spec, namespace, unfinished, problems)
    reused, baseline = take_decision(spec.target_check, namespace, unfinished, problems), None
    with noting(problems, "regression.baseline"):
        baseline = pin_baseline(spec, namespace, history.name)
    tariffs = _find_tariffs(spec, problems)
    raise_problems(problems)

    media = checksum_videos(scan.fingerprints, scan.rates, namespace.checksums, parallel_map)
    videos = {video: media[location] for video, location in scan.videos.items()}
    paths = [file for found in checkpoints.values() for file in found.files]
    fingerprints = {file: locations.fingerprint(file) for file in paths}
    files = checksum_files(fingerprints, namespace.checksums)
    weights = {name: [files[file] for file in found.files] for name, found in checkpoints.items()}
    checksums = {video: version.checksum for video, version in videos.items()}
    table, series = scan.found, namespace.history(evaluation.metadata.series)
    has_roster = find_format(spec.only_dataset.format).metrics or spec.only_dataset.slices
    roster = roster_to_bytes(table.questions) if has_roster else None
    sides_given = _gives_sides(table)
    columns = scan.hand_over()
    letters, labelled = _gold_letters(columns, table.withdrawn)
    placed = split.place_questions(columns, labelled, checksums, spec, series, subtitles)
    questions = placed.with_split("unlabelled", "question_id", table.withdrawn)
    if reused:
        questions = reused.place(questions)
    objects = {
        layout.QUESTIONS: questions.to_bytes(),
        layout.PILOT_LABELS: _labels(questions, letters, "pilot"),
        layout.TEST_LABELS: _labels(questions, letters, "test"),
    }
    if roster:
        objects[layout.ROSTER] = roster
    if reused:
        objects[layout.BUNDLE] = reused.bundle.to_bytes()
    models, folders = [], FolderDigests(namespace, history)
    for name, checkpoint in checkpoints.items():
        source = spec.sources[name]
        precision = precision_of(name, source, models_of, on_gpu)
        models.append(pin_model(name, source, checkpoint, weights[name], precision, folders))
        weights[name] = files_to_load(weights[name], source, checkpoints[name])
    plan = Plan(
        namespace=namespace.name,
        name=history.name,
        dataset=spec.only_dataset,
        dataset_commits=scan.commits,
        quirks=[
            Quirk(rule=rule, questions=len(ids), examples=sorted(ids)[:_EXAMPLES])
            for rule, ids in sorted(table.quirks.items())
        ],
        rows_left_out=table.rows_left_out,
        panel=spec.panel_as_run,
        routing=spec.routing and spec.routing.model_copy(update=_NOT_IN_ROUTING),
        tariffs=tariffs,
        target_check=spec.target_check,
        models=models,
        development=development,
        taken_from=reused.run if reused else None,
        checksums={key: digests.of_bytes(content) for key, content in objects.items()},
        parser_version=max(parser_versions(spec)),
        fresh_rounds=find_rounds(history, spec.sources, fresh=fresh),
        prompt_column=questions.own_prompts > 0,
        corrections=table.corrections,
    )
    raise_problems(_dropped_frames(plan) + prompt_problems(plan) + probe_problems(plan))
    warnings = [*table.warnings, *folders.warnings, *split.straddling_warnings(questions)]
    warnings += (
        _setting_warnings(spec) + _pixel_budget_warnings(plan) + prompt_warnings(plan, questions)
    )
    warnings += probe_warnings(plan, questions) + protocol_warnings(plan, namespace)
    split_by_hash = not (reused or sides_given)
    if split_by_hash:
        warnings += split.imbalance_warnings(placed, spec.target_check)
    warnings += development_warnings(plan, namespace)
    if reused:
        warnings += reused.require_same_panel(plan) + reused.overlap_warnings(questions)
    if fresh and checkpoints:
        warnings.append(
            f"--fresh does not apply to {', '.join(checkpoints)}. A local model's weights are "
            "pinned by their content, so its stored answers still hold."
        )
    plan, objects = match_with_best_parser(spec, plan, objects, history, warnings)
    plan_file = objects.pop(layout.PLAN)
    if plan == unfinished and plan.tariffs != tariffs:
        warnings.append(PRICE_WARNING)
    return PreparedRun(
        plan=plan,
        questions=questions,
        objects=objects,
        videos=videos,
        weights=weights,
        checkpoints=checkpoints,
        warnings=warnings,
        series=series.name,
        sides_to_keep_in=series if split_by_hash else None,
        baseline=baseline,
        tariffs=tariffs,
        plan_file=plan_file,
        folders=folders,
    )


def commit(prepared: PreparedRun, history: RunHistory) -> Run:
    """Store the plan and its objects, and make the run the newest of its name."""
    run = history.run(prepared.digest)
    # The plan's digest fixes these bytes, so writing them again can only repair a damaged copy.
    for key, content in [*prepared.objects.items(), (layout.PLAN, prepared.plan_file)]:
        if run.store.get(key) != content:
            run.store.put(key, content)
    if series := prepared.sides_to_keep_in:
        split.remember_sides(series, prepared.plan.target_check, prepared.questions)
    prepared.folders.accept_changes()
    begin_rounds(history, prepared.plan)
    history.set_newest(run)
    return run


def _find_tariffs(spec: EvaluationSpec, problems: list[str]) -> dict[str, Tariff | None]:
    """Return each model's price today. With a budget, an unknown price is a problem."""
    tariffs = {name: tariff_of(model) for name, model in spec.sources.items()}
    if cap := spec.spending_cap:
        problems += [
            f"model {name}: the price of {spec.sources[name].model} is not known, so "
            f"{cap.field} cannot be kept; give it a price, such as {{input: 2, output: 12}}"
            for name, tariff in tariffs.items()
            if tariff is None
        ]
    return tariffs


def _dropped_frames(plan: Plan) -> list[str]:
    """Return a problem for each view that has more frames than its model's server keeps."""
    return [
        f"model {name}: the view {view.name} has {view.sampling.frames} frames, but the server "
        f"keeps {role.model.max_video_frames} of a video. Use fewer, or raise both the server's "
        "num_frames and maxVideoFrames"
        for name, role in roles_of(plan).items()
        for view in role.views
        if role.model.frames_as == "video"
        and view.sampling
        and view.sampling.frames > role.model.max_video_frames
    ]


def _pixel_budget_warnings(plan: Plan) -> list[str]:
    budget, roles = plan.dataset.max_pixels, roles_of(plan).values()
    found = (pixel_budget_warning(role.model, budget, uploads=role.uploads) for role in roles)
    return list(dict.fromkeys(filter(None, found)))


def _setting_warnings(spec: EvaluationSpec) -> list[str]:
    models = spec.sources.values()
    found = (text for model in models for text in (price_warning(model), *ignored_settings(model)))
    return list(dict.fromkeys(filter(None, found)))


def _gives_sides(found: QuestionSet) -> bool:
    with_side = compress(found.questions.column("question_id"), found.questions.column("side"))
    return any(key in found.answers or key in found.withdrawn for key in with_side)


def _gold_letters(
    columns: dict[str, pa.ChunkedArray], withdrawn: Iterable[str]
) -> tuple[pa.ChunkedArray, pa.ChunkedArray]:
    """Take the gold letters out of `columns`. Returns them in the order of the ids, and whether
    each row counts as labelled for the split."""
    ids, letters = columns["question_id"], columns.pop("answer")
    # Videos are split as if no label were withdrawn, or withdrawing one could move the others.
    labelled = pc.or_(letters.is_valid(), pc.is_in(ids, pa.array(withdrawn, pa.string())))
    return letters.take(pc.sort_indices(ids.combine_chunks())), labelled


def _labels(questions: PlannedQuestions, letters: pa.ChunkedArray, side: str) -> bytes:
    is_on_side = pc.equal(questions.table["split"], side)
    columns = (questions.table["question_id"], letters)
    return sorted_labels_to_bytes(*(own.filter(is_on_side).combine_chunks() for own in columns))


def _unfinished_plan(history: RunHistory) -> Plan | None:
    """Return the newest run's plan if that run is unfinished, so that a resume keeps its pins."""
    with suppress(IntegrityError):  # a damaged plan pins nothing, and is written again
        run = history.newest()
        if run and run.finished_manifest() is None:
            return read_plan(run)
    return None
