"""The whole audit of a result.

It reads only what every output folder has, so `verify` finds the same figures there as in the
store. Nothing else reads the audit, which therefore cannot change a decision or another figure.
"""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from reelcheck.audit.estimates import count_videos
from reelcheck.audit.faults import ASKED, faults_of
from reelcheck.audit.needs_video import needs_video, ranking
from reelcheck.audit.position import favoured_letter, letter_use
from reelcheck.audit.probes import probe_effects, probes_among, shares_of
from reelcheck.audit.sheet import Letters, Sheet, letter_codes, letters_of, rows_by_name
from reelcheck.audit.suspects import rank_labels
from reelcheck.reliability.columns import numbered
from reelcheck.reliability.responses import BASE_VIEW, Responses
from reelcheck.results.audit import Audit, ModelAudit, Part
from reelcheck.runs.answers import NO_ANSWERS, Tables, calls_in, having, where
from reelcheck.runs.audit_files import PROBES, SUSPECTS, probes_file
from reelcheck.runs.columns import distinct, in_schema, looked_up, places_in
from reelcheck.runs.questions import PlannedQuestions
from reelcheck.spec.evaluation import ROUTED, SAMPLE1
from reelcheck.store import layout


class Audited(NamedTuple):
    audit: Audit | None  # None without labels
    tables: dict[str, pa.Table]  # by file name


def audit_of(
    tables: Tables,
    labels: Mapping[str, str],
    questions: PlannedQuestions,
    responses: Responses | None,
    probes: pa.Table = NO_ANSWERS,
    wanted: Sequence[str] = (),
) -> Audited:
    """Audit a result, given its answers.parquet and any tables of routing among `tables`.

    `probes` has the calls of the probes that the run `wanted`, of which some may apply nowhere.
    """
    files = {PROBES: probes_file(probes)} if len(probes) else {}
    answers = having(tables[layout.ANSWERS], "correct")
    if not len(answers):
        return Audited(None, files)
    about = where(answers, model=answers["model"][0].as_py())
    about = about.select(["question_id", "group_id", "category"]).sort_by("question_id")
    ids, asked = about["question_id"].combine_chunks(), _asked(questions, responses)
    counts = np.append(asked["option_count"], 0)  # the last is for a question that is not there
    sheet = Sheet(
        gold=letter_codes(looked_up(ids, labels)),
        options=counts[places_in(ids, asked["question_id"])],
        video=numbered(about["group_id"])[1].astype(np.int64),
    )
    final = answers.rename_columns({"answer": "letter"})
    final = final.append_column("view", pa.repeat(BASE_VIEW, len(final)))
    base, probed = letters_of(final, ids), letters_of(probes, ids)
    letters = {model: views | probed.get(model, {}) for model, views in base.items()}

    routing = {key: tables[key] for key in (layout.ROUTING, layout.ESCALATION) if key in tables}
    scored = {ROUTED, SAMPLE1, *(responses.models if responses else ())}
    voters = {model: views for model, views in base.items() if model not in scored}
    voters |= letters_of(calls_in(routing), ids)
    suspects, files[SUSPECTS] = rank_labels(about, sheet, responses, voters)

    checked, faults = faults_of(asked, labels)
    audit = Audit(
        **dict(_part(sheet, letters, len(letters))),
        probes=probes_among([*wanted, *distinct(probes["view"])]),
        by_category=_categories(sheet, letters, about) if probed else {},
        ranking=ranking(sheet, letters),
        checked=checked,
        faults=faults,
        suspects=suspects,
    )
    return Audited(audit, files)


def _asked(questions: PlannedQuestions, responses: Responses | None) -> pa.Table:
    if not questions:
        return responses.subjects.table if responses else ASKED.empty_table()
    table = questions.table
    text, checksum = table["question"], table["media_checksum"]
    if "prompt" in table.column_names:
        text = pc.coalesce(_unless_empty(table["prompt"]), text)
    # An imported question names no window, so the same words may be about another clip.
    video, counts = _unless_empty(checksum), pc.list_value_length(table["options"])
    return in_schema(ASKED, table, text=text, video=video, option_count=counts)


def _unless_empty(texts: pa.ChunkedArray) -> pa.ChunkedArray:
    is_empty = pc.equal(texts, "")
    return pc.if_else(is_empty, None, texts) if pc.any(is_empty).as_py() else texts


def _categories(sheet: Sheet, letters: Letters, about: pa.Table) -> dict[str, Part]:
    found, parts = {}, dict(rows_by_name(about["category"]))
    for category, rows in parts.items():
        own = {m: {view: given[rows] for view, given in v.items()} for m, v in letters.items()}
        found[category] = _part(sheet.take(rows), own, len(letters) * len(parts))
    return found


def _part(sheet: Sheet, letters: Letters, tested_models: int) -> Part:
    needing = needs_video(sheet, letters)
    models = {
        model: ModelAudit(
            letters=letter_use(sheet, views[BASE_VIEW]),
            favoured=favoured_letter(sheet, views[BASE_VIEW], tested_models),
            probes=probe_effects(sheet, views),
            shares=shares_of(sheet, [views]),
            needs_video=needing.get(model),
        )
        for model, views in letters.items()
    }
    return Part(
        questions=len(sheet.gold),
        videos=count_videos(sheet.video),
        models=models,
        shares=shares_of(sheet, [letters[name] for name, model in models.items() if model.shares]),
    )
