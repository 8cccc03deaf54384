"""What every test cluster is started with, beside the settings that keep it on loopback."""

from reelcheck.job.request import KEEP_IDLE_WORKERS

FRUGAL = KEEP_IDLE_WORKERS | {
    "RAY_worker_niceness": "0",  # or the other half of the tests would starve the workers
    # Spare workers and the nodes' own statistics take cores that the tests need.
    "RAY_enable_worker_prestart": "0",
    "RAY_prestart_worker_first_driver": "0",
    "REPORTER_UPDATE_INTERVAL_MS": "600000",
}
