import json

import pytest
from click.testing import CliRunner

from cutwatch.cli import main
from cutwatch.settings import load_settings
from receivers import SECRET

HOOK = '[webhooks.mes]\nurl = "http://127.0.0.1/hush"\n'


@pytest.fixture
def run(tmp_path):
    def run(*arguments, status=0):
        result = CliRunner().invoke(main, ["--home", str(tmp_path), *arguments])
        assert result.exit_code == status, result.output
        if "--json" in arguments:
            return [json.loads(line) for line in result.stdout.splitlines()]
        return result.output

    return run


@pytest.mark.parametrize(
    ("text", "said"),
    [
        (HOOK, "one of secret, secret_env and secret_file"),
        (HOOK + 'secret = "hush!"', "base64"),
        (HOOK + 'secret_variable = "NO_SUCH_SECRET"', "the variable NO_SUCH_SECRET is not set"),
        (HOOK + f'secret = "{SECRET}"\nmachines = "A1"', "webhooks.mes.machines"),
        (HOOK + f'secret = "{SECRET}"\nkinds = []', "webhooks.mes.kinds"),
        (HOOK.replace("http", "ftp") + f'secret = "{SECRET}"', "webhooks.mes.url"),
        ('[mqtt.andon]\nurl = "mqtt://me:hush@127.0.0.1"', "mqtt.andon.url"),
        ('[mqtt.andon]\nurl = "mqtt://127.0.0.1"\ntopic = "a/#"', "mqtt.andon.topic"),
    ],
)
def test_a_bad_subscriber_stops_the_start_and_shows_no_secret(run, tmp_path, text, said):
    (tmp_path / "cutwatch.toml").write_text(text)
    output = run("up", status=2)
    assert said in output
    assert "hush" not in output


def test_the_variables_need_each_other(run, monkeypatch):
    monkeypatch.setenv("CUTWATCH_WEBHOOK_URL", "http://127.0.0.1/hush")
    monkeypatch.delenv("CUTWATCH_WEBHOOK_SECRET", raising=False)
    assert "CUTWATCH_WEBHOOK_SECRET" in run("up", status=2)


def test_printed_settings_show_no_secret(tmp_path):
    (tmp_path / "cutwatch.toml").write_text(HOOK + f'secret = "{SECRET}"')
    shown = repr(load_settings(tmp_path))
    assert "hush" not in shown
    assert SECRET not in shown
