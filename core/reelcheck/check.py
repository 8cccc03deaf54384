"""The target check on saved probabilities, with no Ray and no torch."""

from collections.abc import Iterable, Sequence
from pathlib import Path

from reelcheck import digests
from reelcheck.datasets.labels import Labels, read_labels
from reelcheck.datasets.split import Member, assign_sides
from reelcheck.errors import InputError
from reelcheck.pipeline.assemble import assemble
from reelcheck.pipeline.gather import Gathered
from reelcheck.reliability.development import LabelledRun, require_usable
from reelcheck.reliability.responses import QuestionInfo
from reelcheck.reliability.responses_file import read_responses
from reelcheck.report.write import publish
from reelcheck.results.protocol import RunDataset
from reelcheck.results.report import Calls, Report
from reelcheck.runs.answers import calls_in, where
from reelcheck.runs.audit_files import SUSPECTS, SUSPECTS_CSV
from reelcheck.runs.labels import labels_to_bytes
from reelcheck.runs.output import Results
from reelcheck.runs.released_files import usual_files
from reelcheck.runs.result_files import require_room
from reelcheck.runs.sealing import decide_and_seal, unseal
from reelcheck.spec.analysis import Study
from reelcheck.spec.dataset import AnswerFormat
from reelcheck.spec.target_check import TargetCheck
from reelcheck.store import layout
from reelcheck.store.backends import Store, open_store

_PUBLISHED_NAME = "responses.jsonl"


def check_saved(
    responses: str | Sequence[str],
    labels: str | Sequence[str],
    output: str,
    *,
    settings: TargetCheck | None = None,
    development: Sequence[Path] = (),
    answer_format: AnswerFormat = "auto",
    studies: Sequence[Study] = (),
    dataset: str | None = None,
) -> Report:
    """Run the target check on saved probabilities, and return its report.

    The result is written to the folder `output`, in the same files that a run writes. It
    replaces any earlier result there, and no other file.
    A folder among `responses` stands for every responses.jsonl beneath it.
    `dataset` names the result's column in `reelcheck table`.
    """
    responses = _distinct(file for given in _distinct(responses) for file in _files_in(given))
    labels = _distinct(labels)
    settings = settings or TargetCheck()
    earlier, inputs = Results.at(open_store(output)), [*responses, *labels]
    _refuse_to_overwrite(earlier.folder.store, inputs, development)
    results = earlier.blank()
    folder = results.folder
    saved, gold, warnings = _read_saved(output, responses, labels, settings, answer_format)
    sources = {path.resolve(): path for path in development}
    runs = [_read_development(path, settings, answer_format) for path in sources.values()]
    for run in runs:
        require_usable(run, saved.responses.models)

    # A question with no response has no known video, and the pilot never sees it.
    absent = [QuestionInfo(k, k, "test", 0, gold.categories.get(k)) for k in sorted(gold.unmatched)]
    letters, checksums = gold.answers | gold.unmatched, {}
    for key, split in ((layout.PILOT_LABELS, "pilot"), (layout.TEST_LABELS, "test")):
        ids = where(saved.responses.subjects.table, split=split)["question_id"].to_pylist()
        ids += [info.question_id for info in absent if info.split == split]
        content = labels_to_bytes({question: letters[question] for question in ids})
        folder.put(key, content)
        checksums[key] = digests.of_bytes(content)
    decide_and_seal(saved.responses, runs, settings, folder, folder, checksums)
    results.reuse_from(earlier)
    calls = calls_in({layout.RESPONSES: saved.responses.to_table()})
    gathered = Gathered(calls, without_response=absent)
    assembled = assemble(gathered, unseal(folder, folder), folder)
    report = assembled.store(folder, studies)
    attempt = {"calls": Calls(reused=len(calls)), "warnings": warnings + report.warnings}
    named = RunDataset(name=dataset, format="saved responses", limit=None) if dataset else None
    report = Report(**dict(report) | attempt | {"dataset": named})
    publish(results, report, assembled.data)
    results.save(inputs=inputs)
    return report


def _distinct(given: str | Iterable[str]) -> list[str]:
    names = [given] if isinstance(given, str) else given
    return list({name if "://" in name else Path(name).resolve(): name for name in names}.values())


def _files_in(given: str) -> list[str]:
    if not Path(given).is_dir():
        return [given]
    if not (files := sorted(map(str, Path(given).rglob(_PUBLISHED_NAME)))):
        raise InputError(f"{given} is a folder with no {_PUBLISHED_NAME} beneath it; name a table")
    return files


def _read_saved(
    name: str,
    responses: Sequence[str],
    labels: Sequence[str],
    settings: TargetCheck,
    answer_format: AnswerFormat,
) -> tuple[LabelledRun, Labels, list[str]]:
    saved = read_responses(responses)
    counts = {key: facts.option_count for key, facts in saved.questions.items()}
    gold = read_labels(labels, counts, answer_format, saved.videos)
    labelled = [saved.questions[key] for key in gold.answers]
    members = (Member(facts.group_id, side=facts.split) for facts in labelled)
    sides = assign_sides(
        members, salt=settings.salt, pilot_fraction=settings.pilot_fraction, source=saved.source
    )
    splits = {key: sides[saved.questions[key].group_id] for key in gold.answers}
    warnings = saved.warnings + gold.warnings
    if absent := gold.unmatched:
        warnings.append(
            f"Labelled questions with no response: {len(absent)}, such as {min(absent)}. They "
            "count as wrong in accuracy. If they were never asked, remove them from the labels."
        )
    if unlabelled := counts.keys() - gold.answers.keys():
        warnings.append(
            f"Questions with no label: {len(unlabelled)}, such as {min(unlabelled)}. They are "
            "left out of every figure."
        )
    gathered = saved.to_responses(splits, gold.categories)
    return LabelledRun(name, gathered, gold.answers), gold, warnings


def _read_development(
    folder: Path, settings: TargetCheck, answer_format: AnswerFormat
) -> LabelledRun:
    """Read a development run: an earlier output folder, or one with responses and labels."""
    if (folder / layout.SEAL).is_file() or (folder / layout.CHECKSUMS).is_file():
        return Results.at(open_store(str(folder))).as_development(str(folder))
    responses, labels = (sorted(folder.glob(f"{stem}.*")) for stem in ("responses", "labels"))
    if len(responses) != 1 or len(labels) != 1:
        raise InputError(
            f"{folder}: a development folder must be the output of `reelcheck run` or "
            "`reelcheck check`, or hold one responses.* and one labels.* table"
        )
    tables = [str(responses[0])], [str(labels[0])]
    return _read_saved(str(folder), *tables, settings, answer_format)[0]


def _refuse_to_overwrite(output: Store, tables: Sequence[str], development: Sequence[Path]) -> None:
    for folder in development:
        if folder.resolve() == Path(output.uri).resolve():
            raise InputError(f"{folder} would be overwritten; choose another output folder")
    keys = usual_files(of_run=False, with_check=True) | {SUSPECTS, SUSPECTS_CSV}
    require_room(output, keys, tables)
