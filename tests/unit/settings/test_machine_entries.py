from concurrent.futures import ThreadPoolExecutor, wait

import pytest
from filelock import FileLock

from cutwatch.errors import InputError
from cutwatch.settings import load_settings
from cutwatch.settings.machine_entries import rewrite_machine

FILE = """\ufeff# A1's cell\r
[machines."A1 "] # the old lathe\r
map = { x = "A1" }\r
# The other.\r
[machines.B]\r
time_unit = "ms"\r
[mqtt.mes]\r
url = "mqtt://broker"\r
machines = [\r
  'A1',\r
]\r
"""


def rewritten(home, text, new):
    (home / "cutwatch.toml").write_bytes(text.encode())
    assert rewrite_machine(home, "A1", new)
    return (home / "cutwatch.toml").read_bytes().decode()


def test_a_rename_changes_the_entry_and_the_filters_and_no_other_byte(tmp_path):
    expected = FILE.replace('"A1 "', r'"5\" lathe"').replace("'A1'", r'"5\" lathe"')

    assert rewritten(tmp_path, FILE, '5" lathe') == expected


def test_a_removal_takes_the_entry_and_leaves_the_filter(tmp_path):
    expected = FILE.replace('[machines."A1 "] # the old lathe\r\nmap = { x = "A1" }\r\n', "")

    assert rewritten(tmp_path, FILE, None) == expected


def test_dotted_keys_are_found_too(tmp_path):
    text = '[machines]\nA1.time_unit = "s"\nB.time_unit = "s"\nA1.map.x = "X"\n'

    assert rewritten(tmp_path, text, "C") == text.replace("A1", "C")
    assert rewritten(tmp_path, text, None) == '[machines]\nB.time_unit = "s"\n'


def test_what_cannot_be_taken_out_cleanly_is_left_to_a_person(tmp_path):
    with pytest.raises(InputError, match="edit its 'A1' yourself"):
        rewritten(tmp_path, "machines = { A1 = {}, B = {} }", None)


def test_names_in_the_file_are_trimmed_and_must_then_differ(tmp_path):
    (tmp_path / "cutwatch.toml").write_text(FILE.replace("'A1'", "' A1'"), newline="")
    settings = load_settings(tmp_path)
    assert settings.of_machine("A1").map == {"x": "A1"}
    assert settings.mqtt["mes"].machines == {"A1"}

    (tmp_path / "cutwatch.toml").write_text('[machines.A1]\n[machines."A1 "]\n')
    with pytest.raises(InputError, match="are one name"):
        load_settings(tmp_path)


def test_a_rename_waits_for_another_editor_and_keeps_what_that_wrote(tmp_path):
    (path := tmp_path / "cutwatch.toml").write_text("[machines.A1]\n")

    with ThreadPoolExecutor(1) as other, FileLock(tmp_path / ".cutwatch.toml.lock"):
        renaming = other.submit(rewrite_machine, tmp_path, "A1", "C")
        assert not wait([renaming], timeout=0.3).done
        path.write_text("[machines.A1]\n[machines.B]\n")

    assert path.read_text() == "[machines.C]\n[machines.B]\n"
