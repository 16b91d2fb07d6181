import re
from pathlib import Path

from cutwatch.errors import ServerError
from cutwatch.telemetry import metrics

ROOT = Path(__file__).parents[3]
value = metrics.REGISTRY.get_sample_value


def named_in(path):
    return set(re.findall(r"\bcutwatch_[a-z_]+", (ROOT / path).read_text()))


def test_the_manual_lists_every_metric_and_the_rules_use_no_other():
    own = [each for each in vars(metrics).values() if hasattr(each, "describe")]
    families = [family for each in own if not isinstance(each, type) for family in each.describe()]
    names = {family.name + ("_total" if family.type == "counter" else "") for family in families}

    assert named_in("docs/operations.md") == names
    assert {n.removesuffix("_bucket") for n in named_in("deploy/prometheus/rules.yml")} <= names


def test_a_reading_whose_server_is_down_is_absent_and_not_zero():
    def down():
        raise ServerError("away")

    with metrics.reading({metrics.STALE_OPERATIONS: down, metrics.PARTITIONS: lambda: 3}):
        assert value("cutwatch_stale_operations") is None
        assert value("cutwatch_partitions") == 3
