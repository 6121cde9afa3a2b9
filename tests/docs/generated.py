"""The manual's reference tables, from the code. Running this module writes them."""

import re

from jobterm.cli.verbs import BY_TASK
from jobterm.core.files.config import LOCAL_KEYS, REMOTE_KEYS, SITE_KEYS
from jobterm.core.files.keys import JOB_KEYS
from jobterm.core.files.queuefile import FILE_KEYS
from tests.harness import ROOT

PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]


def table(headings, lines):
    rows = [headings, ["---"] * len(headings), *lines]
    return "".join(f"| {' | '.join(row)} |\n" for row in rows)


def keys(known):
    return table(["key", "meaning"], [[f"`{name}`", key.meaning] for name, key in known.items()])


TABLES = {
    "file-keys": keys(FILE_KEYS),
    "job-keys": keys(JOB_KEYS),
    "local-keys": keys({name: key for name, key in LOCAL_KEYS.items() if name not in SITE_KEYS}),
    "remote-keys": keys({name: key for name, key in REMOTE_KEYS.items() if name not in SITE_KEYS}),
    "site-keys": keys(SITE_KEYS),
    "verbs": table(
        ["to", "commands"], [[task, f"`{'`, `'.join(verbs)}`"] for task, verbs in BY_TASK.items()]
    ),
}


def with_tables(text):
    return re.sub(
        r"(?s)(<!-- table: (\S+) -->\n).*?(<!-- end -->)",
        lambda found: found[1] + TABLES[found[2]] + found[3],
        text,
    )


if __name__ == "__main__":
    for page in PAGES:
        if (text := with_tables(page.read_text())) != page.read_text():
            page.write_text(text)
