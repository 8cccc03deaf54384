"""`reelcheck try`."""

from reelcheck_cli.commands.plan import prepare_here
from reelcheck_cli.options import DEFAULT_STORE, Spec, StoreUri


def try_keys(spec: Spec, store: StoreUri = DEFAULT_STORE) -> None:
    """Put the first question once to each API model, and print the replies. This costs money."""
    from reelcheck.collect.try_keys import try_first_question
    from reelcheck_cli.display.results import show_reply

    settings, prepared, namespace = prepare_here(spec, store)
    for stored in try_first_question(settings, prepared, namespace.history(prepared.plan.name)):
        show_reply(stored)
