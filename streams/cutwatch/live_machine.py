"""`LiveMachine` as the API gives it: an adapter that also plans the programs in its folder."""

import threading
from pathlib import Path

from cutwatch.adapters import feed
from cutwatch.jobs.program_folders import follow_folders
from cutwatch.settings import Settings, load_settings
from cutwatch.settings.adapters import in_home


class LiveMachine(feed.LiveMachine):
    __doc__ = feed.LiveMachine.__doc__

    def __init__(
        self,
        name: str,
        period_s: float,
        *,
        home: Path | str | Settings | None = None,
        programs: Path | str | None = None,
        simulated: bool = False,
    ) -> None:
        settings = home if isinstance(home, Settings) else load_settings(home)
        super().__init__(name, period_s, home=settings, programs=programs, simulated=simulated)
        if programs:
            # `recompute` takes the plans on to Redis, wherever that is by then. A process of its
            # own would run the caller's script a second time.
            threading.Thread(
                target=follow_folders,
                args=(settings, None, [in_home(settings.home, Path(programs))], self._closed),
                kwargs={"in_this_process": True},
                daemon=True,
            ).start()
