import subprocess

from tests.shell_check import check, check_script, shell_files

GREET = """# shellcheck shell=sh disable=SC2154
# Input: $who

greet() {
  # shellcheck disable=SC2086
  echo $1
  echo "$who"
}
"""
FILES, ASSEMBLED = {"greet.sh": GREET}, 'greet() {\n  echo $1\n  echo "$who"\n}\n'


def test_a_file_is_checked_if_it_asks_and_must_ask_unless_it_is_old():
    files = dict.fromkeys(("new.sh", "scripts/jobterm"), "echo $1\n")
    files["asks.sh"] = "#!/bin/sh\n# shellcheck shell=sh\necho $1\n"
    unmarked, found = check(files | FILES, [])
    assert unmarked.startswith("new.sh: begin it with") and found.startswith("asks.sh:3: SC2086")


def test_only_lines_from_checked_files_count_and_their_inputs_must_be_set():
    assert check_script("it", f"who=me; echo $2\n{ASSEMBLED}greet you\n", FILES) == []
    for part in (ASSEMBLED, GREET):
        [unset] = check_script("it", f"echo $2\n{part}greet you\n", FILES)
        assert unset.startswith("greet.sh:7: SC2154: who") and unset.endswith("(in it)")


def test_a_script_that_cannot_be_parsed_fails_whoever_wrote_the_line():
    assert "SC1073" in "".join(check_script("it", f"{ASSEMBLED}if true; then greet\n", FILES))


def test_shell_files_are_found_by_name_or_first_line_before_they_are_committed(tmp_path):
    subprocess.run(["git", "init", "-q", tmp_path], check=True)
    for name, text in {"a.sh": "", "b": "#!/usr/bin/env bash\n", "c": "#!/bin/python\n"}.items():
        (tmp_path / name).write_text(text)
    assert sorted(shell_files(tmp_path)) == ["a.sh", "b"]
