"""A program that is edited in its folder while its machine runs."""

from cutwatch.api import LiveMachine
from cutwatch.bus.addresses import find_addresses
from cutwatch.store.redis.cache import Cache
from cutwatch.store.sql import tables
from cutwatch.traces import program_digest
from parts import TURNING, good_parts, parameterisation, part, save
from sites import eventually

CYCLE = 'G18 G95 G96 S180 M3\nG0 X35 Z20\nCYCLE95("KONTUR",2,0,0,,0.3,0.3,0.15,1)\nM30\n'


def test_a_new_comment_keeps_a_cycles_limits_and_a_new_contour_does_not(running, tmp_path):
    runs, _ = save(tmp_path, good_parts("A1", job=TURNING, machine="edited"), TURNING)
    program, contour = runs[0].program, tmp_path / "KONTUR.SPF"
    program.write_text(CYCLE)
    contour.write_text("G1 X38 Z0\nZ-16\nM17\n")
    running.plant.calibrate([parameterisation("A1", "edited")])
    running.plant.learn(runs)
    cache = Cache(find_addresses(running.settings).redis, running.settings.servers.prefix)

    def verdicts_of_part(name):
        digest, trace = program_digest(program), part("A1", job=TURNING).trace
        with LiveMachine("edited", 0.008, home=running.settings, programs=tmp_path) as machine:
            eventually(lambda: cache.client.hexists(cache.key("programs"), digest), "the plan")
            machine.send(program=program.name, tool=TURNING.tool, material=TURNING.material)
            machine.send(part=name, sequence=trace.sequence, **trace.signals)

        def archived():
            rows = running.rows(tables.cuts, machine="edited", part=name)
            return len(rows) == 4 and rows

        return {row.verdict for row in eventually(archived, "the cuts")}

    program.write_text("; revision B\n" + CYCLE)
    assert verdicts_of_part("commented") == {"ok"}

    contour.write_text("G1 X36 Z0\nZ-16\nM17\n")
    assert verdicts_of_part("reshaped") == {"unmonitored"}
