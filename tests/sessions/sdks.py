"""Checks request bodies against a vendor's SDK, and has the SDK read the answer to the first.

Usage: sdks.py MODEL BASE_URL, with a list of bodies on stdin.
"""

import json
import sys
import types
import typing
from collections import abc

import typing_extensions

KEY = "test-key-0123"


def mismatch(value, hint, path):
    """Says how a value differs from a type, or returns None. An unknown key is a difference."""
    origin, arguments = typing.get_origin(hint), typing.get_args(hint)
    if isinstance(hint, typing_extensions.TypeAliasType):
        return mismatch(value, hint.__value__, path)
    if origin in (typing.Union, types.UnionType):
        found = [mismatch(value, option, path) for option in arguments]
        return max(found, key=lambda why: why.index(" ")) if all(found) else None
    if typing_extensions.is_typeddict(hint) and isinstance(value, dict):
        return mismatch_of_fields(value, hint, path)
    if origin is dict:
        fits = isinstance(value, dict)
    elif origin is typing.Literal:
        fits = value in arguments
    elif origin in (list, abc.Iterable, abc.Sequence) and isinstance(value, list):
        return first(
            mismatch(one, arguments[0], f"{path}.{at}") for at, one in enumerate(value)
        )
    else:
        fits = (
            hint is object
            or hint is type(value)
            or (hint is float and type(value) is int)
        )
    return None if fits else f"{path} is not {hint}"


def mismatch_of_fields(value, hint, path):
    fields = typing_extensions.get_type_hints(hint)
    marked = typing_extensions.get_type_hints(hint, include_extras=True)
    required = {
        key for key, own in marked.items() if typing.get_origin(own) is typing.Required
    }
    if odd := (value.keys() - fields.keys()) | (required - value.keys()):
        return f"{path} has or lacks {odd}, as {hint.__name__}"
    return first(
        mismatch(own, fields[key], f"{path}.{key}") for key, own in value.items()
    )


def first(mismatches):
    return next(filter(None, mismatches), None)


def messages(url, body):
    import anthropic
    from anthropic.types.message_create_params import MessageCreateParamsStreaming

    client = anthropic.Anthropic(
        base_url=url, api_key=KEY, default_headers={"x-api-key": KEY}
    )
    with client.messages.stream(**body) as stream:
        blocks = stream.get_final_message().content
    text = "".join(block.text for block in blocks if block.type == "text")
    calls = [block.input for block in blocks if block.type == "tool_use"]
    return MessageCreateParamsStreaming, text, calls


def responses(url, body):
    import openai
    from openai.types.responses.response_create_params import (
        ResponseCreateParamsStreaming,
    )

    client = openai.OpenAI(base_url=url, api_key=KEY, _strict_response_validation=True)
    with client.responses.stream(**body) as stream:
        response = stream.get_final_response()
    calls = [
        json.loads(item.arguments)
        for item in response.output
        if item.type == "function_call"
    ]
    return ResponseCreateParamsStreaming, response.output_text, calls


def chat(url, body):
    import openai
    from openai.types.chat.completion_create_params import (
        CompletionCreateParamsStreaming,
    )

    chunks = openai.OpenAI(base_url=url, api_key=KEY).chat.completions.create(
        **body, stream=True
    )
    text, arguments = "", {}
    for delta in (choice.delta for chunk in chunks for choice in chunk.choices):
        text += delta.content or ""
        for call in delta.tool_calls or []:
            arguments[call.index] = (
                arguments.get(call.index, "") + call.function.arguments
            )
    return (
        CompletionCreateParamsStreaming,
        text,
        [json.loads(own) for own in arguments.values()],
    )


def main():
    model, url = sys.argv[1:]
    bodies = json.load(sys.stdin)
    ask = {"anthropic": messages, "openai-responses": responses, "openai": chat}[
        model.split("/")[0]
    ]
    hint, text, calls = ask(
        url, {key: own for key, own in bodies[0].items() if key != "stream"}
    )
    if why := first(mismatch(body, hint, "body") for body in bodies):
        sys.exit(why)
    for wrong in [{"unknown": 1}, {"tools": [{"name": 1}]}, {"stream": "yes"}]:
        assert mismatch(bodies[0] | wrong, hint, "body"), f"{wrong} passes"
    print(json.dumps({"text": text, "paths": [call["path"] for call in calls]}))


main()
