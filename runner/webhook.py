"""Posting notices to a webhook: what the JSON says, and one try at delivering it."""

import json
import re
import threading
from collections.abc import Mapping, Sequence
from contextlib import suppress
from email.utils import parsedate_to_datetime
from html import escape
from http.client import HTTPException
from typing import Any, NamedTuple
from urllib.error import HTTPError, URLError
from urllib.parse import urljoin, urlsplit
from urllib.request import HTTPRedirectHandler, Request, build_opener

from jobterm.core import clock

_HEADERS = {"Content-Type": "application/json", "User-Agent": "jobterm"}
_BUSY = (429, 502, 503, 504)
_NAMED_IN_A_FOLD = 3
_LONGEST_TEXT = 900  # Discord refuses over 2,000 characters, and escaping can double them


class Answer(NamedTuple):
    trouble: str = ""  # empty if it was delivered
    retry_after: float | None = None  # seconds, if another try may help


def body(payloads: Sequence[Mapping[str, Any]]) -> dict[str, Any]:
    """Fold notices of one event into one post, with its text escaped for chat services."""
    first, count = payloads[0], len(payloads)
    text = first["text"]
    if count > 1:
        what = "jobs failed" if first["event"] == "failure" else "batches have ended"
        named = [each["text"].removeprefix("jobterm: ")[:200] for each in payloads]
        if count > _NAMED_IN_A_FOLD:
            named[_NAMED_IN_A_FOLD:] = [f"and {count - _NAMED_IN_A_FOLD} more"]
        text = f"jobterm: {count} {what}: {'; '.join(named)}"
    # Mattermost and Rocket.Chat have no escape for these, so a zero-width space parts them.
    text = re.sub(r"(?i)@(?=(all|channel|everyone|here)\b)", "@\u200b", text[:_LONGEST_TEXT])
    facts = ("batch", "succeeded", "id", "name", "reason")
    return {
        **first,
        "text": escape(text, quote=False),
        "content": re.sub(r"[\\*_~`|\[<]", r"\\\g<0>", text),
        "succeeded": all(each["succeeded"] for each in payloads),
        "notices": [{name: each[name] for name in facts} for each in payloads],
        "mrkdwn": False,
        "allowed_mentions": {"parse": []},
    }


def post(url: str, content: Mapping[str, Any], patience: float) -> Answer:
    """Try once. It has a thread, since a socket's timeout never ends an answer that trickles."""
    answers: list[Answer] = []
    thread = threading.Thread(
        target=lambda: answers.append(_post(url, content, 2 * patience)), daemon=True
    )
    thread.start()
    thread.join(patience)
    return answers[0] if answers else Answer(f"it took over {patience:.0f} s")


def _post(url: str, content: Mapping[str, Any], timeout: float) -> Answer:
    try:
        request = Request(url, json.dumps(content).encode(), _HEADERS)
        build_opener(_Reposting).open(request, timeout=timeout).close()
    except HTTPError as error:
        with error:
            wait = _seconds(error.headers.get("Retry-After", "")) if error.code in _BUSY else None
            return Answer(f"HTTP {error.code}", wait)
    except URLError as error:  # the request did not get through, so another is no duplicate
        return Answer(str(error.reason), 0)
    except (HTTPException, OSError, ValueError) as error:
        return Answer(type(error).__name__)  # its text may quote the URL, which is a secret
    return Answer()


def _seconds(retry_after: str) -> float:
    """Read a Retry-After header, which holds seconds or a date."""
    with suppress(ValueError):
        return max(0.0, float(retry_after))
    with suppress(ValueError, OverflowError):
        return max(0.0, parsedate_to_datetime(retry_after).timestamp() - clock.now())
    return 0.0


class _Reposting(HTTPRedirectHandler):
    """Posts again where a hook has moved. urllib would make it a GET, and drop the notice."""

    def redirect_request(
        self, req: Request, fp: Any, code: int, msg: str, headers: Any, newurl: str
    ) -> Request | None:
        old, new = urlsplit(req.full_url), urlsplit(urljoin(req.full_url, newurl))
        if new.scheme not in ("https", old.scheme):
            return None
        # Google's Apps Script takes the post, and then points at its answer with a 302.
        elsewhere = old.path.rstrip("/") != new.path.rstrip("/")
        if req.data is None or code == 303 or (code == 302 and elsewhere):
            return super().redirect_request(req, fp, code, msg, headers, newurl)
        return Request(newurl, req.data, _HEADERS)
