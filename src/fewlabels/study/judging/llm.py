"""A judge behind any server that speaks OpenAI's Chat Completions API."""

from __future__ import annotations

import json
import os
from dataclasses import dataclass
from urllib.parse import urlsplit

from fewlabels.errors import FewlabelsError
from fewlabels.study.judging.answers import Reply
from fewlabels.study.judging.prompt import Request, read_response
from fewlabels.values.arguments import number, whole_number

KEY_VARIABLE = "OPENAI_API_KEY"
MOST_CONCURRENCY = 256
LONGEST_MESSAGE = 400
# What to leave out of a request, in turn, for a server or a model that refuses it.
_FALLBACKS = (
    (),
    ("logprobs",),
    ("logprobs", "temperature"),
    ("response_format",),
    ("logprobs", "temperature", "response_format"),
)
_CHECK_ADDRESS = "Check the model's name, and the address: most end in /v1."
_REFUSED = (400, 403, 422, 501)


class CallFailed(Exception):
    """With the server's message."""


@dataclass(frozen=True)
class LLMJudge:
    model: str
    base_url: str
    instructions: str | None
    api_key_env: str
    concurrency: int
    timeout: float
    max_retries: int


def llm_judge(
    model: str,
    *,
    base_url: str,
    instructions: str | None = None,
    api_key_env: str = KEY_VARIABLE,
    concurrency: int = 8,
    timeout: float = 120,
    max_retries: int = 3,
) -> LLMJudge:
    """A judge for `Study.run_judge`, on any OpenAI-compatible server. It needs the extra "llm".

    The server gets the study's question, classes and guidelines, and each row's shown columns.

    Args:
        model: As the server names it.
        base_url: The server's address, such as "http://127.0.0.1:8080/v1". There is no default.
        instructions: What to judge and how, as you would tell a labeler.
        api_key_env: The environment variable that holds the key, if the server needs one.
        concurrency: The most calls at once.
        timeout: The seconds to wait for one call.
        max_retries: How often a call is repeated after a rate limit or a fault of the server's.
    """
    if not isinstance(model, str) or not model.strip():
        raise FewlabelsError("Name the model with model= (--model), as the server knows it.")
    if not isinstance(instructions, str | None):
        raise FewlabelsError("instructions= takes a text. For a file, give its content.")
    if whole_number(concurrency, "concurrency", 1) > MOST_CONCURRENCY:
        raise FewlabelsError(f"concurrency is at most {MOST_CONCURRENCY}, not {concurrency:,}.")
    if not (seconds := number(timeout, "timeout") or 0) > 0:
        raise FewlabelsError(f"timeout is a number of seconds above 0, not {timeout!r}.")
    if api_key_env != KEY_VARIABLE and not os.environ.get(str(api_key_env)):
        raise FewlabelsError(  # it may be the key itself, so it is not repeated
            "api_key_env= (--api-key-env) is the name of an environment variable, and none of that "
            "name is set. Put the key in one, and give its name."
        )
    retries = whole_number(max_retries, "max_retries")
    return LLMJudge(
        model, _address(base_url), instructions, api_key_env, int(concurrency), seconds, retries
    )


def _address(base_url: str) -> str:
    try:
        parts = urlsplit(base_url.strip())
        is_address = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
    except (ValueError, AttributeError):
        is_address = False
    if not is_address or "@" in parts.netloc:
        raise FewlabelsError(
            "base_url= (--base-url) is the server's address, such as http://127.0.0.1:8080/v1, "
            "with no password in it. There is no default, as your rows are sent there."
        )
    return parts.geturl().rstrip("/").removesuffix("/chat/completions")


class Connection:
    """The first call that works settles what the server takes."""

    def __init__(self, judge: LLMJudge) -> None:
        try:
            import openai
        except ImportError:
            raise FewlabelsError(
                'llm_judge needs the package openai. Install the extra: pip install ".[llm]"'
            ) from None
        self._key = os.environ.get(judge.api_key_env, "").strip()
        if not (self._key.isascii() and self._key.isprintable()):
            raise FewlabelsError(f"{judge.api_key_env} holds characters that no key has. Mend it.")
        self._client = openai.OpenAI(
            base_url=judge.base_url,
            api_key=self._key or "none",
            timeout=judge.timeout,
            max_retries=judge.max_retries,
            http_client=openai.DefaultHttpxClient(follow_redirects=False),  # rows go nowhere else
        )
        self._fallbacks: tuple[tuple[str, ...], ...] = _FALLBACKS

    def close(self) -> None:
        self._client.close()

    def ask(self, request: Request) -> Reply:
        import openai

        create = self._client.chat.completions.with_raw_response.create
        for left_out in self._fallbacks:
            try:
                response = create(**{n: x for n, x in request.items() if n not in left_out})
                reply = read_response(response.http_response.json())
            except json.JSONDecodeError:
                message = f"the answer is not JSON. {_CHECK_ADDRESS}"
                break
            except (openai.OpenAIError, ValueError) as error:
                message = f"{error} {error.__cause__ or ''}"
                if isinstance(error, openai.APIStatusError):
                    message = f"status {error.status_code}, {error.body or error.message}"
                    message += f". {_CHECK_ADDRESS}" * (error.status_code == 404)
                    if error.status_code in _REFUSED:
                        continue
                break
            self._fallbacks = (left_out,)
            return reply
        message = message.replace(self._key, "[key]") if self._key else message
        printable = "".join(filter(str.isprintable, " ".join(message.split())))[:LONGEST_MESSAGE]
        raise CallFailed(f"{self._client.base_url.host}: {printable}")
