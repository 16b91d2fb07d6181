import pytest

from cutwatch.errors import InputError
from cutwatch.traces import Run, read_run_list

LIST = (
    "file,machine,program,tool,material,State\ncuts/a.csv,007,p.mpf,01,1.0570,good\nb.csv,B,,,,\n"
)


@pytest.fixture(autouse=True)
def _listed_files(save):
    for name in ("cuts/a.csv", "b.csv", "p.mpf"):
        save("x", name)


@pytest.mark.parametrize(
    "text",
    [
        LIST,
        "\ufeff" + LIST.replace("\n", "\r\n"),
        LIST.replace(",", ";"),
        LIST.replace(",", "\t"),
        LIST.replace(",", " , ").replace("file", "FILE"),
        "Runs of Monday, early; shift 1\n\n" + LIST.replace("\nb", "\n,,,,,\nb"),
        LIST.replace("\n", ",\n"),
        LIST.replace("B,,,,", "B"),
    ],
)
def test_values_stay_text_and_paths_are_relative_to_the_list(save, tmp_path, text):
    first, program = tmp_path / "cuts/a.csv", tmp_path / "p.mpf"
    assert read_run_list(save(text, "runs.csv")) == [
        Run(first, "007", program, "01", "1.0570", "cuts/a.csv", {"state": "good"}),
        Run(tmp_path / "b.csv", "B", name="b.csv", extra={"state": ""}),
    ]


def test_windows_path(save, tmp_path):
    (run,) = read_run_list(save("machine,file\nA,.\\cuts\\a.csv\n"))
    assert (run.file, run.name) == (tmp_path / "cuts/a.csv", ".\\cuts\\a.csv")


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("file,machine\nb.csv,A\n\nc.csv,A\n", "line 4: the file 'c.csv' is not found"),
        ("file,machine,program\nb.csv,A,q.mpf\n", "line 2: the program 'q.mpf' is not found"),
        ("file,machine\nb.csv, \n", "line 2: the machine is empty"),
        ("file,machine\n,A\n", "line 2: the file is empty"),
        ("file,machine\nb.csv,A,1\n", "line 2 has more cells"),
        ('file,machine\nb.csv,"A\nb.csv,B\n', "quote is not closed"),
        ("file,machine,Machine\nb.csv,A,B\n", "'machine' twice"),
        ("file,label\nb.csv,ok\n", "a column 'machine'"),
        ("b.csv,A\n", "needs a header"),
        ("file,machine\n", "no runs"),
        ("", "empty"),
        ("file,machine\nb.csv,Süd\n".encode("cp1252"), "line 2 is not UTF-8"),
    ],
)
def test_bad_list(save, content, message):
    with pytest.raises(InputError, match=rf"runs\.csv: .*{message}"):
        read_run_list(save(content, "runs.csv"))


def test_a_pasted_name_loses_its_no_break_spaces(save):
    save("", "a.csv")

    [run] = read_run_list(save("file,machine,tool\na.csv,Lathe\xa01,CNMG\xa012\n", "runs.csv"))

    assert (run.machine, run.tool) == ("Lathe 1", "CNMG 12")
