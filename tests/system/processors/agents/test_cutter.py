import mills
from cutwatch.bus.codec import DeadLetter, decode
from cutwatch.bus.sender import Sender
from cutwatch.model.alarm import Alarm
from sites import eventually


def test_a_broken_insert_raises_one_alarm_from_a_model_trained_while_the_plant_runs(
    running, tmp_path
):
    taught = mills.save_runs(tmp_path, mills.taught(cutters=4))
    passes = [
        mills.run(state, seed=n, seconds=6) for n, state in enumerate(["good"] + ["broken"] * 2)
    ]
    mills.save_runs(tmp_path, passes, "passes.csv")
    running.ask("cutter", "train", "--list", taught, "--name", "face mill")
    running.ask("cutter", "use", "--machine", "mill-1", "--name", "face mill")
    sender = Sender(running.kafka)
    sender.send("waveforms", "mill-1", [b"no waveform"])
    sender.flush()

    files = [tmp_path / each.name for each in passes]
    replay = ("replay", "--speed", 0, "--machine", "mill-1")
    assert "cutter classifier alone" in running.run(*replay, "--tool", "T", *files).stderr
    # Another tool's verdict shows that all before it has been judged.
    running.run(
        *replay, "--tool", "U", files[0], "--spindle-speed", 380, "--feed", 110, "--depth", 1.2
    )
    eventually(
        lambda: (
            [tool["cutter"]["state"] for tool in running.answers("tools", "--machine", "mill-1")]
            == ["broken", "good"]
        )
    )

    sent = [decode(m.value(), Alarm) for m in running.messages("alarms") if m.key() == b"mill-1"]
    assert [(a.category, a.kind, a.tool) for a in sent] == [("cutter", "cutter_broken", "T")]
    listed = eventually(lambda: running.answers("alarms", "--all", "--machine", "mill-1"))
    assert [alarm["id"] for alarm in listed] == [sent[0].id]
    assert running.answers("alarms", "--machine", "mill-1") == []
    letters = [decode(m.value(), DeadLetter) for m in running.messages("dead-letters")]
    assert [letter.value for letter in letters if letter.key == b"mill-1"] == [b"no waveform"]

    typo = running.ask("tool-change", "--machine", "mill-1", "--tool", "V", status=2)
    assert "its tools are T, U" in typo.stderr
    running.ask("tool-change", "--machine", "mill-1", "--tool", "T")
    assert running.answers("tools", "--machine", "mill-1")[0]["cutter"]["last_state"] is None
