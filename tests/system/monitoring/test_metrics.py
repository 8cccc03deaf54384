from tests.support.servers.prometheus import check_metrics
from tests.support.statuses import fleet
from tests.unit.operator.test_metrics import exposed


def test_promtool_accepts_the_metrics():
    check_metrics(exposed(fleet()))
