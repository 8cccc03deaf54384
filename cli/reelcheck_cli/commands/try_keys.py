"""`reelcheck try`."""

from datetime import UTC, datetime

from reelcheck_cli.commands.plan import prepare_here
from reelcheck_cli.display.progress import waiting
from reelcheck_cli.options import DEFAULT_STORE, Spec, StoreUri


def try_keys(spec: Spec, store: StoreUri = DEFAULT_STORE) -> None:
    """Put the first question once to each API model, and print the replies. This costs money."""

    started = datetime.now(UTC)
    evaluation, prepared, namespace = prepare_here(spec, store)
    with waiting("Waiting for the API models to reply"):
        from reelcheck.pipeline.try_keys import try_first_question
        from reelcheck.results.reuse import moment
        from reelcheck_cli.display.results import show_reply

        replies = try_first_question(evaluation, prepared, namespace)
    for stored in replies:
        if stored.created_at < started:
            print(f"The server was not asked: this reply is from {moment(stored.created_at)}.")
        show_reply(stored, prepared.plan.parser_version)
