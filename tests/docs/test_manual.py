import re
import shlex
import subprocess
import tomllib
from importlib import import_module
from itertools import takewhile

import jsonschema
import pytest

from jobterm.cli.job_flags import job_keys
from jobterm.cli.parser import parse
from jobterm.cli.verbs import VERBS
from jobterm.core.config import Config, parse_config
from jobterm.core.files.document import read_text
from jobterm.core.files.drafts import draft_jobs
from jobterm.core.files.queuefile import read_queue_file
from jobterm.core.files.schema import config_schema, queue_file_schema
from jobterm.core.files.steps import Overrides
from tests.docs.generated import PAGES, ROOT, with_tables

each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)


def blocks(page, *languages):
    found = re.findall(r"(?ms)^```(\w*)\n(.*?)^```", page.read_text())
    return [text for kind, text in found if kind in languages]


@each_page
def test_tables_are_current_and_links_lead_somewhere(page):
    text = page.read_text()
    assert with_tables(text) == text, "run `make docs`"
    for target in re.findall(r"\]\(([^)#:]+)[)#]", text):
        assert (page.parent / target).exists(), target
    for target, anchor in re.findall(r"\]\(([^)#:]*)#([^)]+)\)", text):
        headings = re.findall(r"(?m)^#+ (.*)", (page.parent / (target or page.name)).read_text())
        assert anchor in [re.sub(r"[^\w -]", "", h.lower()).replace(" ", "-") for h in headings]
    assert page.name in PAGES[0].read_text() or page == PAGES[0]


def test_every_command_that_is_shown_parses():
    texts = [block for page in PAGES for block in blocks(page, "sh", "")]
    texts += [import_module(f"jobterm.cli.verbs.{verb}").EXAMPLE for verb in VERBS]
    texts += [path.read_text() for path in ROOT.glob("examples/**/*.toml")]
    lines = re.findall(r"(?m)^(?:#  +)?jobterm ([a-z].*)", "\n".join(texts).replace("\\\n", ""))
    assert len(lines) > len(VERBS)
    for line in lines:
        whole = shlex.split(line, comments=True)
        verb, *words = takewhile(lambda word: word not in ("|", ">", "&&", "||"), whole)
        job_keys(parse(verb, import_module(f"jobterm.cli.verbs.{verb}"), words), with_site=False)


def test_every_file_that_is_shown_is_valid_to_the_parser_and_the_schema(tmp_path):
    texts = [block for page in PAGES for block in blocks(page, "toml")]
    texts += [path.read_text() for path in ROOT.glob("examples/**/*.toml")]
    path, checked = tmp_path / "shown.toml", set()
    (tmp_path / "samples.csv").write_text("sample,reads,text\na,a.fq,words\n")
    for text in texts:
        table = tomllib.loads(text)
        path.write_text(text)
        if "job" in table:
            assert draft_jobs(read_queue_file(str(path)), Overrides(), Config()).jobs
            jsonschema.validate(table, queue_file_schema())
            checked.add("queue")
        elif table.keys() <= config_schema()["properties"].keys():
            parse_config(str(path), read_text(str(path)))
            jsonschema.validate(table, config_schema())
            checked.add("config")
    assert checked == {"queue", "config"}


def test_the_first_steps_work_as_written(jobterm):
    script = "".join(blocks(ROOT / "docs/first-steps.md", "sh"))
    subprocess.run(["bash", "-e", "-c", script], env=jobterm.env, cwd=jobterm.project, check=True)
    assert set(jobterm.states()) == {"done"}
    assert jobterm.log("train") == "mended\n"


def test_the_json_fields_are_all_documented(jobterm):
    jobterm.sh("true", "--hold")
    text = (ROOT / "docs/scripting.md").read_text()
    assert [field for field in jobterm.json("show", 1) if f"`{field}`" not in text] == []
