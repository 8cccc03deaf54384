"""`reelcheck verify`."""

from reelcheck_cli import options
from reelcheck_cli.options import DEFAULT_STORE, NamespaceName, RunName, StoreUri


def verify(
    run: RunName, store: StoreUri = DEFAULT_STORE, namespace: NamespaceName = "default"
) -> None:
    """Recheck every checksum of a result, and compute its verdict again."""
    from reelcheck.pipeline.verify import verify_folder, verify_run

    results = options.open_results(run, store, namespace)
    if results.run:
        found = verify_run(options.open_namespace(store, namespace), results.run)
        subject = f"{found.run}, from its records"
    else:
        subject, found = f"{results.folder.uri}, from its tables", verify_folder(results.folder)
    print(f"Verified {subject}: every checksum holds, and the verdict follows.")
    print(found.verdict)
