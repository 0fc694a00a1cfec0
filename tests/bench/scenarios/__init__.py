"""Every module here has a list named SCENARIOS, and is found by itself."""

import importlib
import pkgutil

from bench.scenario import Scenario


def all_scenarios() -> list[Scenario]:
    """Those of `saturation` first, then by module name."""
    modules = sorted(module.name for module in pkgutil.iter_modules(__path__))
    modules.sort(key=lambda name: name != "saturation")
    return [
        scenario
        for name in modules
        for scenario in importlib.import_module(f"{__name__}.{name}").SCENARIOS
    ]
