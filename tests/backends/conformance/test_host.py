from tests.backends.conformance.suite import scenarios_of
from tests.backends.conformance.targets import TARGETS

TARGET = TARGETS["host"]


@scenarios_of(TARGET)
def test_scenario(there, scenario):
    there.outcomes[scenario.name].result()
