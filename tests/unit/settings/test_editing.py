"""Writing one machine's entry into a file that a person keeps."""

import tomllib

import pytest

from cutwatch.errors import InputError
from cutwatch.settings.editing import read_entry, write_entry

KEPT = """# Our plant
[machines.old.adapter]  # by the door
protocol = "opcua"
url = "opc.tcp://old:4840"  # ask Anna
period_ms = 100
preset = "sinumerik"

# Sends to the MES
[webhooks.mes]
url = "http://mes/hook"
"""
NEW = {"x_is_diameter": True, "adapter": {"url": "u", "map": {"x": 'ns=2;s="DB1"."a\\b"'}}}


@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_a_new_machine_leaves_every_byte_before_it(tmp_path, newline):
    path, before = tmp_path / "cutwatch.toml", ("\ufeff" + KEPT).replace("\n", newline).encode()
    path.write_bytes(before)
    path.chmod(0o640)
    write_entry(tmp_path, 'lathe "7".a', NEW)
    assert path.read_bytes().startswith(before)
    assert read_entry(tmp_path, 'lathe "7".a') == NEW
    assert path.stat().st_mode & 0o777 == 0o640


def test_a_changed_machine_keeps_its_comments_and_its_neighbours(tmp_path):
    (path := tmp_path / "cutwatch.toml").write_text(KEPT)
    entry = {"adapter": NEW["adapter"] | {"protocol": "opcua", "url": "opc.tcp://old:4840"}}
    write_entry(tmp_path, "old", entry | {"x_is_diameter": True})
    text = path.read_text()
    assert tomllib.loads(text) == tomllib.loads(KEPT) | {"machines": {"old": NEW | entry}}
    assert all(line in text for line in KEPT.splitlines() if "#" in line)


def test_a_file_that_cannot_take_the_entry_stays_as_it_is(tmp_path):
    (path := tmp_path / "cutwatch.toml").write_text(text := "machines = { a = {} }\n")
    with pytest.raises(InputError, match="paste the settings in by hand"):
        write_entry(tmp_path, "b", NEW)
    assert path.read_text() == text
