from urllib.parse import unquote

from hypothesis import given
from hypothesis import strategies as st

from cutwatch.mes import mqtt


@given(st.text(min_size=1))
def test_any_name_is_one_level_and_can_be_read_back(name):
    level = mqtt.topic_level(name)
    assert not set(level) & set("/+#\0")
    assert unquote(level) == name
