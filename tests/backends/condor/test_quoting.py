"""Arguments and environment arrive byte for byte, as the job itself reports on the real pool."""

import json

from hypothesis import HealthCheck, Phase, given, settings
from hypothesis import strategies as st

PRINTER = (
    "import json, os, sys; "
    "print(json.dumps([sys.argv[1:], {k: v for k, v in os.environ.items() if k[:2] == 'V_'}]))"
)
TRAPS = [
    *(
        "",
        " ",
        "  two  spaces ",
        "'",
        '"',
        "''",
        '""',
        "\\",
        "a\\",
        '\\"',
        "\t",
        ";",
        "#",
        "é",
        "=",
    ),
    *(
        "$(Process)",
        "$(DOLLAR)",
        "$(dollar:x)",
        "$$(Name)",
        "$$([1+1])",
        "$ENV(HOME)",
        "$RANDOM_CHOICE(a)",
        "$$",
    ),
    *("$$$(x)", "$$(DOLLARDOLLAR)", "$F(x)", "$", "(", ")", "`id`", "$HOME", "queue", "@=end", ","),
]
LINES = st.lists(st.sampled_from(TRAPS) | st.text("ab $()'\"\\", max_size=4), max_size=4).map(
    "".join
)
ANY = LINES | st.text(st.characters(codec="utf-8", exclude_characters="\0{"), max_size=8)
# Each example is a job, so each holds many values, and a failure is not shrunk.
on_the_pool = settings(
    max_examples=3,
    deadline=None,
    database=None,
    phases=[Phase.generate],
    suppress_health_check=list(HealthCheck),
)


def named(words):
    return {f"V_{number}": word for number, word in enumerate(words)}


def assert_arrived(driver, numbers, words, own=None):
    driver.submit()
    driver.until(lambda: all(driver.jobs[n].state != "queued" for n in numbers))
    assert [driver.jobs[n].reason for n in numbers if driver.jobs[n].state == "held"] == []
    driver.finish()
    for number in numbers:
        assert driver.jobs[number].state == "done", driver.jobs[number].reason
        assert json.loads(driver.log(number)) == [words, named(words) | (own or {})]


@on_the_pool
@given(st.lists(ANY, min_size=80, max_size=80))
def test_a_command_gets_any_text(driver, drawn):
    words = [*TRAPS, "two\nlines", *drawn]
    keys = {"command": ("python3", "-c", PRINTER, *words), "env": named(words)}
    numbers = [
        driver.add(**keys, condor={"should_transfer_files": choice}) for choice in ("NO", "YES")
    ]
    assert_arrived(driver, numbers, words)


@on_the_pool
@given(st.lists(LINES, min_size=80, max_size=80))
def test_a_submit_file_gets_any_line_and_keeps_its_own_variables(driver, account, drawn):
    words, numbers = [*TRAPS, *drawn], []
    for name, own in {"new.sub": "\"V_OWN='a b'\"", "old.sub": "V_OWN=a b; OTHER=1"}.items():
        account.write(
            f"{driver.folder}/{name}",
            "executable = /usr/bin/python3\ntransfer_executable = false\n"
            f"output = out.$(Cluster)\nenvironment = {own}\nqueue\n",
        )
        numbers.append(driver.add(script=name, command=("-c", PRINTER, *words), env=named(words)))
    assert_arrived(driver, numbers, words, {"V_OWN": "a b"})
