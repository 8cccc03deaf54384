"""The entry point of a Ray job that the operator submitted."""

import sys

from reelcheck.errors import ReelcheckError
from reelcheck.job.request import JobOrder
from reelcheck.store.backends import open_store
from reelcheck_ray.connection import connect
from reelcheck_ray.driver import run_evaluation


def main(argument: str) -> int:
    order = JobOrder.from_argument(argument)
    try:
        with connect("auto"):
            finished = run_evaluation(
                order.evaluation,
                open_store(order.store),
                job=order.job,
                permissions=order.permissions,
            )
    except ReelcheckError as error:
        print(f"error: {error}", file=sys.stderr)
        return error.exit_code
    print(f"{finished.run.reference}: {finished.report.verdict}")
    return 0


if __name__ == "__main__":
    sys.exit(main(sys.argv[1]))
