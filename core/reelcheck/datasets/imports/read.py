"""Reading files of saved answers, whichever tool wrote each."""

from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from reelcheck.datasets.imports import lmms_logs, plain_tables, vlmevalkit
from reelcheck.datasets.imports.types import SavedFile
from reelcheck.errors import InputError, raise_problems
from reelcheck.files.tables import Row, RowError, Table

COLUMNS = (
    *("question_id", "model", "reply", "gold", "correct"),
    *("video", "category", "question", "options"),
)
_LOGS = "*samples_*.jsonl"


def read_saved(given: Sequence[str], columns: Mapping[str, str]) -> list[SavedFile]:
    """Read each file once. A folder stands for the logs of lmms-eval beneath it.

    `columns` gives a file's own name for each of `COLUMNS`, or nothing for one to ignore.
    """
    if unknown := sorted(columns.keys() - set(COLUMNS)):
        raise InputError(f"--column takes {', '.join(COLUMNS)}, and not {unknown[0]}")
    aliases = {ours: f"unused_{ours}" for ours in columns}
    aliases |= {theirs: ours for ours, theirs in columns.items() if theirs}
    files = [file for name in given for file in _files_in(name)]
    logs = [file for file in files if "samples_" in Path(file).name]
    # A pattern such as logs/* also brings each log's results file, which is read with its log.
    summaries = {log[: log.rindex("samples_")] + "results.json" for log in logs}
    distinct = {_identity(file): file for file in files if file not in summaries}
    read = (_read(location, aliases) for location in distinct.values())
    saved = list({_identity(file.location): file for file in read}.values())
    lmms_logs.name_benchmarks(saved)
    return saved


def _identity(location: str) -> str | Path:
    return location if "://" in location else Path(location).resolve()


def _files_in(name: str) -> list[str]:
    if not Path(name).is_dir():
        return [name]
    if not (files := sorted(map(str, Path(name).rglob(_LOGS)))):
        raise InputError(
            f"{name} is a folder with no log of lmms-eval ({_LOGS}) beneath it. Run lmms-eval with "
            "--log_samples, or name a file."
        )
    return files


def _table(location: str, aliases: Mapping[str, str]) -> Table:
    table = Table(location, (), aliases, _logged_samples, any_of=(*plain_tables.IDS, "doc_id"))
    table.header.expected = (*plain_tables.REPLIES, *plain_tables.GOLDS, "answer")
    return table


def _read(location: str, aliases: Mapping[str, str]) -> SavedFile:
    table = _table(location, aliases)
    if not (rows := list(table)):
        raise_problems(table.problems)
    if lmms_logs.is_log(rows[0].cells):
        saved = lmms_logs.read_log(table, rows)
    elif vlmevalkit.is_prediction_file(rows[0].cells):
        saved = _with_scores(table, rows, aliases)
    else:
        saved = plain_tables.read_table(table, rows)
    raise_problems(table.problems)
    return saved


def _with_scores(table: Table, rows: Sequence[Row], aliases: Mapping[str, str]) -> SavedFile:
    """Read VLMEvalKit's predictions, from the file that adds their scores if there is one."""
    if (twin := vlmevalkit.scored_twin(table.location)) is None:
        return vlmevalkit.read_predictions(table, rows)
    name, twin_name = Path(table.location).name, Path(twin).name
    scored = _table(twin, aliases)
    try:
        scored_rows = list(scored)
        is_twin = vlmevalkit.adds_scores(scored_rows, rows)
    except (InputError, RowError):  # such as a summary, which some datasets give this name
        is_twin = False
    if is_twin:
        saved = vlmevalkit.read_predictions(scored, scored_rows)
        raise_problems(scored.problems)
        note = f"Read {twin_name} in place of {name}, as it has the same predictions with scores."
    else:
        saved = vlmevalkit.read_predictions(table, rows)
        note = f"Ignored {twin_name}, which does not hold the predictions of {name} with scores."
    saved.warnings.append(note)
    return saved


def _logged_samples(log: dict[str, Any]) -> Iterator[tuple[str, Any]]:
    """Yield the samples of a log that is one JSON object, as early versions of lmms-eval wrote."""
    if not isinstance(samples := log.get("logs"), list):
        raise RowError(
            "holds no single answers. Name the file that has them, such as lmms-eval's "
            "DATE_samples_TASK.jsonl, or VLMEvalKit's MODEL_DATASET_score.xlsx"
        )
    yield from ((f"sample {number}", sample) for number, sample in enumerate(samples, start=1))
