from tests.backends.conformance.suite import refusals_of, scenarios_of
from tests.backends.conformance.targets import TARGETS

TARGET = TARGETS["condor"]


@scenarios_of(TARGET)
def test_scenario(there, scenario):
    there.outcomes[scenario.name].result()


@refusals_of(TARGET)
def test_refusal(there, name, lines):
    there.assert_refused(name, lines)
