"""What `reelcheck plan` shows."""

import json
from collections import Counter
from collections.abc import Collection, Iterable, Mapping, Sequence

from reelcheck.calls.roles import Role, roles_of
from reelcheck.collect.estimate import CostEstimate, estimate
from reelcheck.collect.gpus import local_gpus
from reelcheck.collect.index import CallIndex
from reelcheck.collect.memory import (
    MemoryEstimate,
    estimate_memory,
    gibibytes,
    gpu_advice,
    prompt_tokens,
)
from reelcheck.collect.message_batches.outstanding import Outstanding
from reelcheck.collect.record_index import RecordIndex
from reelcheck.collect.reply_index import ReplyIndex
from reelcheck.collect.repricing import undercharge, undercharge_warnings
from reelcheck.collect.request_sizes import require_requests_fit
from reelcheck.planning.prepare import PreparedRun
from reelcheck.providers.tariffs import Rates, price_source
from reelcheck.results.formatting import dollars, rows_left_out
from reelcheck.results.reuse import reuse_notes
from reelcheck.spec.evaluation import PRIMARY, RESOLVER, EvaluationSpec
from reelcheck.spec.models import CHEAPER_TIER, Tier
from reelcheck.store.layout import Namespace, RunHistory
from reelcheck.store.spend import SpendingLog
from reelcheck_cli.display.console import print_table
from reelcheck_cli.display.pilot import show_pilot
from reelcheck_cli.display.progress import waiting
from reelcheck_cli.display.results import show_quirks

_GEMINI_TIER_1_USD_A_MINUTE = 1


def show_plan(spec: EvaluationSpec, runs: Sequence[PreparedRun], namespace: Namespace) -> None:
    """Show each run's calls, and then what the runs of a suite share: memory, and the budget."""
    indexes: list[RecordIndex] = []
    to_make = 0
    replies: ReplyIndex | None = None
    estimates: list[CostEstimate] = []
    history = namespace.history(runs[0].plan.name).owner
    outstanding = Outstanding(history)
    for prepared in runs:
        _show_questions(prepared)
        show_pilot(prepared, namespace)
        if prepared.plan.scored_models:
            with waiting("Finding the records that are already stored"):
                records = RecordIndex(prepared, namespace)
            _show_scoring(prepared, records, due := records.to_make(indexes))
            indexes.append(records)
            to_make += due.total()
        if len(prepared.plan.scored_models) < len(prepared.plan.sources):
            with waiting("Reading the stored replies, and measuring clips to estimate the cost"):
                replies = ReplyIndex(prepared, history, replies)
                require_requests_fit(replies, spec.workers.decode_deadline_seconds)
                standard = estimate(
                    prepared, replies, spec.workers.decode_deadline_seconds, outstanding
                )
            found = {name: row.at(spec.sources[name].tier) for name, row in standard.items()}
            _show_replies(spec, replies, found)
            _show_tiers(spec, standard)
            estimates += found.values()
        if spec.datasets:
            print()
    if spec.datasets and runs[0].plan.scored_models:
        print(f"In all, {to_make} calls to the panel's open models.")
    if spec.datasets and replies:
        print("The whole suite, if its datasets share no paid call:", _calls_and_cost(estimates))
    if pending := outstanding.pending:
        print(
            f"{pending}, as far as the store knows. Those calls are left out above, and count as "
            "spent at their worst case until they are collected."
        )
    if replies:
        _show_budget(spec, history, replies, _total(row.likely_usd for row in estimates))
    if runs[0].plan.models:
        _show_memory(spec, runs)


def _show_questions(prepared: PreparedRun) -> None:
    plan, questions = prepared.plan, prepared.questions
    splits = Counter(questions.table["split"].to_pylist())
    print(
        f"Run {plan.name}@{prepared.digest}: {len(questions)} questions "
        f"({splits['pilot']} pilot, {splits['test']} test, {splits['unlabelled']} unlabelled) "
        f"on {len(prepared.videos)} videos.",
        *rows_left_out(plan.rows_left_out),
    )
    show_quirks(plan.quirks)
    if plan.corrections:
        print(plan.corrections.note)
    for warning in prepared.warnings:
        print(f"Warning: {warning}")


def _show_scoring(prepared: PreparedRun, records: RecordIndex, to_make: Counter[str]) -> None:
    rows = []
    for model in prepared.plan.scored_models:
        name = model.name
        counts = records.planned[name], records.calls[name].reused, to_make[name]
        rows.append((model.name, model.revision[:19], model.precision, *counts))
    print_table(("Model", "Pinned to", "Precision", "Calls", "Stored", "To make"), rows, range(3))
    for name in (model.name for model in prepared.plan.scored_models if model.generation):
        settings = prepared.plan.sources[name].generation_settings
        print(f"{name} generates its answers, with {json.dumps(settings)}")
    _show_probes(records)
    print(f"{to_make.total()} calls to make.")


def _show_probes(index: CallIndex) -> None:
    if probes := index.planned_probes.total():
        names = ", ".join(index.prepared.plan.probes)
        print(f"Of these models' {index.planned.total()} calls, {probes} are probes ({names}).")


def _show_memory(spec: EvaluationSpec, runs: Sequence[PreparedRun]) -> None:
    prepared = runs[0]  # all have the same models
    rows, advice, share = [], [], 1 if spec.workers.gpus is None else spec.workers.gpus
    routed = {}  # by key, since a scorer holds routing's models together, but each only once
    local = [role for run in runs for role in roles_of(run.plan).values() if role.pinned]
    tokens = prompt_tokens(view for role in local for view in role.views)
    for model in prepared.plan.models:
        with waiting(f"Finding the size of {model.name}"):
            needed = estimate_memory(prepared.checkpoints[model.name].base, model.precision, tokens)
        rows.append(_memory_row(model.name, needed))
        advice += gpu_advice(model.name, needed, model.precision, share, local_gpus())
        if needed and model.name in (PRIMARY, RESOLVER):
            routed[model.key] = needed
    if len(routed) == 2:
        name, both = "routing (both models)", MemoryEstimate.beside(*routed.values())
        rows.append(_memory_row(name, both))
        advice += gpu_advice(name, both, None, share, local_gpus())
    cache = f"Cache for\n{tokens:,} tokens"
    print_table(("Model", "Weights", cache, "Estimated\nmemory"), rows, text_columns=(0,))
    for line in advice:
        print(f"Warning: {line}")


def _memory_row(name: str, needed: MemoryEstimate | None) -> tuple[str, ...]:
    sizes = (needed.weights, needed.cache, needed.total) if needed else (None,) * 3
    return (name, *map(gibibytes, sizes))


def _show_replies(
    spec: EvaluationSpec, replies: ReplyIndex, estimates: Mapping[str, CostEstimate]
) -> None:
    headings = ("Stored", "Calls\nlikely", "Calls\nat most", "Cost\nlikely", "Cost\nat most")
    table = []
    for name, row in estimates.items():
        role, model = name.removeprefix("routing/"), replies.roles[name].model.model
        costs = map(dollars, (row.likely_usd, row.most_usd))
        table.append((role, model, row.stored, row.likely_calls, row.most_calls, *costs))
    print_table(("Role", "Model", *headings), table, text_columns=(0, 1))
    _show_prices(replies.roles.values())
    for name, asked in replies.roles.items():
        if settings := asked.model.request_settings | asked.model.generation_settings:
            print(f"Request settings of {name}: {json.dumps(settings)}")
    most_calls = {name: row.stored + row.most_calls for name, row in estimates.items()}
    for note in reuse_notes(replies.reused(most_calls, planned=True), planned=True):
        print(note)
    _show_probes(replies)
    print(_calls_and_cost(estimates.values()))
    gemini = (row for name, row in estimates.items() if spec.sources[name].provider == "gemini")
    minutes = (_total(row.likely_usd for row in gemini) or 0) / _GEMINI_TIER_1_USD_A_MINUTE
    if minutes > 10:
        print(
            "On its first tier, Gemini allows $10 in ten minutes. Its calls would then take about "
            f"{minutes:.0f} minutes or more."
        )


def _show_tiers(spec: EvaluationSpec, standard: Mapping[str, CostEstimate]) -> None:
    """Show both prices of each model whose vendor has a cheaper tier."""
    lines = []
    for name, row in standard.items():
        model = spec.sources[name]
        if row.likely_usd and (cheaper := CHEAPER_TIER.get(model.provider)):
            tiers: tuple[Tier, Tier] = "standard", cheaper
            prices = (
                f"{dollars(row.at(tier).likely_usd)} with tier: {tier}"
                + " (chosen)" * (tier == model.tier)
                for tier in tiers
            )
            lines.append(f"  {name.removeprefix('routing/')}: {', '.join(prices)}")
    if lines:
        print("Likely cost by tier:", *lines, sep="\n")


def _calls_and_cost(rows: Collection[CostEstimate]) -> str:
    likely, most = _total(row.likely_usd for row in rows), _total(row.most_usd for row in rows)
    cost = "unknown" if most is None else f"about {dollars(likely)}, at most {dollars(most)}"
    return f"About {sum(row.likely_calls for row in rows)} calls to make. Cost: {cost}."


def _show_budget(
    spec: EvaluationSpec, history: RunHistory, replies: ReplyIndex, likely: float | None
) -> None:
    if cap := spec.spending_cap:
        log = SpendingLog.of(history)
        short_by = undercharge(history, log, replies)
        for warning in undercharge_warnings(short_by):
            print(f"Warning: {warning}")
        spent = sum((log.charges | replies.stored.paid).values()) + short_by
        left = max(0, cap.usd - spent)
        short = " The run is likely to pause there." if likely and likely > left else ""
        print(f"{dollars(left)} of the budget of {dollars(cap.usd)} is left.{short}")


def _show_prices(roles: Iterable[Role]) -> None:
    lines = []
    for role in roles:
        model, tariff = role.model, role.tariff
        if tariff is None:
            lines.append(f"  {model.model}: not known; give it a `price`")
        elif not role.pinned:
            text = _rates(tariff.usual)
            if tariff.long_prompt:
                text += f"; above {tariff.long_prompt_tokens:,} tokens {_rates(tariff.long_prompt)}"
            if tariff.audio_surcharge:
                text += f"; sound {tariff.audio_surcharge:g} more"
            lines.append(f"  {model.model}: {text} (from {price_source(model)})")
    if lines:
        heading = "Prices, in dollars for a million input / output / cached input tokens:"
        print(heading, *dict.fromkeys(lines), sep="\n")


def _rates(rates: Rates) -> str:
    return f"{rates.input:g} / {rates.output:g} / {rates.cached_input:g}"


def _total(amounts: Iterable[float | None]) -> float | None:
    listed = list(amounts)
    return None if None in listed else sum(filter(None, listed))
