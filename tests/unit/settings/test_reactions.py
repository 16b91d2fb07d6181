import pytest

from cutwatch.errors import InputError
from cutwatch.settings import load_settings

MODBUS = 'protocol = "modbus"\nurl = "modbus://plc"\n'


def load(home, text):
    (home / "cutwatch.toml").write_text(f"[machines.a.reaction]\n{text}")
    return load_settings(home).reactions


def test_a_machine_is_not_armed_by_default_and_needs_no_plc_to_be_recorded(tmp_path):
    assert not load(tmp_path, MODBUS)["a"].armed
    assert not load(tmp_path, "")["a"].armed


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("armed = true", "protocol must be one of 'modbus', 'opcua', 'mqtt'"),
        (MODBUS + 'armed = "no"', "armed: Input should be a valid boolean"),
        ('protocol = "modbus"\nurl = "plc:502"', "write it as modbus://HOST:PORT"),
        (MODBUS + "coils = {stop_now = 0}", "two outputs of a would write to coil 0"),
        (MODBUS + "[machines.b.reaction]\n" + MODBUS, "two outputs of a and b"),
        ('actions = {break = ["stop_now"]}', "'break' is not one of breakage"),
        ('actions = {wear = ["stop"]}', "'stop_now', 'stop_after_part'"),
        ('protocol = "opcua"\nurl = "opc.tcp://plc"\nnode = "ns=2;s=Stop"', "it needs {}"),
        ('protocol = "mqtt"\nurl = "mqtt://plc"\ntopic = "a/#"', "topic"),
    ],
)
def test_a_mistake_is_refused_with_its_cause(tmp_path, text, cause):
    with pytest.raises(InputError) as refusal:
        load(tmp_path, text)

    assert cause in str(refusal.value)
