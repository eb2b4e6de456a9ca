"""Workload W's model: an OpenAI-compatible server that answers at once. It prints its URL, then serves."""

import argparse
import asyncio
import json
import socket

import uvicorn

COMMANDS = ["echo 42 > out.txt", "cat out.txt"]


def reply_to(request: dict) -> dict:
    results = [message for message in request["messages"] if message["role"] == "tool"]
    if len(results) < len(COMMANDS) and request.get("tools"):
        [tool] = [tool["function"] for tool in request["tools"] if tool["function"]["name"] == "bash"]
        arguments = json.dumps({tool["parameters"]["required"][0]: COMMANDS[len(results)]})
        call = {"id": f"call_{len(results)}", "type": "function", "function": {"name": "bash", "arguments": arguments}}
        message, reason = {"role": "assistant", "content": None, "tool_calls": [call]}, "tool_calls"
    else:
        # Right only if both commands really ran.
        found = "42" if results and "42" in str(results[-1]["content"]) else "unknown"
        message, reason = {"role": "assistant", "content": f"The answer is {found}."}, "stop"
    return {
        "id": "reply",
        "object": "chat.completion",
        "created": 0,
        "model": request["model"],
        "choices": [{"index": 0, "message": message, "finish_reason": reason}],
        "usage": {"prompt_tokens": 100, "completion_tokens": 10, "total_tokens": 110},
    }


async def app(scope, receive, send) -> None:
    body, more = b"", True
    while more:
        chunk = await receive()
        body, more = body + chunk.get("body", b""), chunk.get("more_body", False)
    if options.delay:
        await asyncio.sleep(options.delay)
    content = json.dumps(reply_to(json.loads(body))).encode()
    headers = [(b"content-type", b"application/json"), (b"content-length", b"%d" % len(content))]
    await send({"type": "http.response.start", "status": 200, "headers": headers})
    await send({"type": "http.response.body", "body": content})


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--delay", type=float, default=0, help="seconds before each reply")
    parser.add_argument("--turns", type=int, default=3, help="each beyond three prints 10 kB")
    options = parser.parse_args()
    COMMANDS[:0] = ["seq 1000 2999"] * (options.turns - 3)
    listener = socket.create_server(("127.0.0.1", 0), backlog=2048)
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    print(f"http://127.0.0.1:{listener.getsockname()[1]}/v1", flush=True)
    uvicorn.Server(uvicorn.Config(app, lifespan="off", log_level="error", timeout_keep_alive=120)).run([listener])
