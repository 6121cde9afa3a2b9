from tests.backends.conformance.suite import refusals_of, scenarios_of
from tests.backends.conformance.targets import TARGETS

TARGET = TARGETS["direct"]


@scenarios_of(TARGET)
def test_scenario(here, scenario):
    here.outcomes[scenario.name].result()


@refusals_of(TARGET)
def test_refusal(here, name, lines):
    here.assert_refused(name, lines)
