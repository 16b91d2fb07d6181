"""The lathe as an MTConnect device: positions and speed on change, torque as a time series."""

from cutwatch.lab.controls.agent import SimulatedAgent
from cutwatch.lab.controls.control import AdapterSection, Burst, ControlOptions, SimulatedControl
from cutwatch.lab.controls.lathe import JOB

DEVICE = """
<Device id="lathe" name="lathe" uuid="lathe">
  <DataItems><DataItem id="avail" category="EVENT" type="AVAILABILITY"/></DataItems>
  <Components>
    <Axes id="axes"><Components>
      <Linear id="x_axis" name="X"><DataItems>
        <DataItem id="x" category="SAMPLE" type="POSITION" subType="ACTUAL" units="MILLIMETER"/>
      </DataItems></Linear>
      <Linear id="z_axis" name="Z"><DataItems>
        <DataItem id="z" category="SAMPLE" type="POSITION" subType="ACTUAL" units="MILLIMETER"/>
      </DataItems></Linear>
      <Rotary id="c_axis" name="C"><DataItems>
        <DataItem id="spindle_speed" category="SAMPLE" type="ROTARY_VELOCITY" subType="ACTUAL"
                  units="REVOLUTION/MINUTE"/>
        <DataItem id="spindle_torque" category="SAMPLE" type="TORQUE" units="NEWTON_METER"
                  representation="TIME_SERIES"/>
      </DataItems></Rotary>
    </Components></Axes>
    <Controller id="controller"><Components><Path id="path"><DataItems>
      <DataItem id="program" category="EVENT" type="PROGRAM"/>
      <DataItem id="tool" category="EVENT" type="TOOL_NUMBER"/>
    </DataItems></Path></Components></Controller>
  </Components>
</Device>
"""
ON_CHANGE = {"x": "Position", "z": "Position", "spindle_speed": "RotaryVelocity"}


class LatheAgent(SimulatedAgent, SimulatedControl):
    usual_period_ms, burst_ms = 8, 48

    def __init__(self, options: ControlOptions, buffer_size: int = 131_072) -> None:
        SimulatedAgent.__init__(self, DEVICE, "lathe", "lathe", buffer_size)
        SimulatedControl.__init__(self, options)
        self._port = options.port

    async def start(self) -> AdapterSection:
        url = await self.listen(self._port)
        return {"protocol": "mtconnect", "url": url, "period_ms": self.period_s * 1e3}

    async def report(self, burst: Burst) -> None:
        times = burst.time.tolist()
        self.observe("Events", "Availability", "avail", times[0], "AVAILABLE")
        self.observe("Events", "Program", "program", times[0], JOB.name)
        self.observe("Events", "ToolNumber", "tool", times[0], "1")
        for row, seconds in enumerate(times):
            for role, tag in ON_CHANGE.items():
                self.observe("Samples", tag, role, seconds, f"{burst.signals[role][row]:.3f}")
        torque = " ".join(f"{value:.3f}" for value in burst.signals["spindle_torque"])
        series = f' sampleCount="{len(times)}" sampleRate="{1 / self.period_s!r}"'
        self.observe("Samples", "TorqueTimeSeries", "spindle_torque", times[-1], torque, series)


CONTROL = LatheAgent
