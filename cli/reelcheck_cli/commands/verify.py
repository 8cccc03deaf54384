"""`reelcheck verify`."""

from reelcheck_cli import options
from reelcheck_cli.display.progress import waiting
from reelcheck_cli.options import DEFAULT_STORE, NamespaceName, RunName, StoreUri


def verify(
    run: RunName, store: StoreUri = DEFAULT_STORE, namespace: NamespaceName = "default"
) -> None:
    """Check that a result is untouched: test every checksum, and compute its figures again."""

    with waiting("Checking the files and computing the figures again"):
        from reelcheck.pipeline.verify import CORRECTED_VERDICT, verify_folder, verify_run
        from reelcheck_cli.display.results import show_accuracy, show_protocol

        results = options.open_results(run, store, namespace)
        if results.run:
            found = verify_run(options.open_namespace(store, namespace), results.run)
            subject = f"{found.run}, from its records"
        else:
            found = verify_folder(results.folder.store)
            subject = f"{results.folder.uri}, from its tables"
    print(f"Verified {subject}: every checksum matches, and so does every recomputed figure.")
    if found.accuracy:
        show_accuracy(found.accuracy)
    show_protocol(found)
    if CORRECTED_VERDICT in found.warnings:
        print(CORRECTED_VERDICT)
    print(found.verdict)
