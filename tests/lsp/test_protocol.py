"""The life cycle, in raw messages, since a client library would refuse to send some of them."""

import json
import re

from rapid_core import __version__


def converse(folder, *messages):
    """The exit status, and each response by its id."""
    bodies = (json.dumps({"jsonrpc": "2.0", **message}) for message in messages)
    result = folder.run(
        "rapid-lsp", stdin="".join(f"Content-Length: {len(b)}\r\n\r\n{b}" for b in bodies)
    )
    first, *bodies = re.split(r"Content-Length: \d+\r\n(?:.+\r\n)?\r\n", result.out)
    assert first == ""
    return result.code, {reply["id"]: reply for reply in map(json.loads, bodies) if "id" in reply}


def test_requests_out_of_turn_or_malformed_get_the_specified_errors(folder):
    search = {"method": "workspace/symbol", "params": {"query": ""}}
    code, replies = converse(
        folder,
        {"id": 0, **search},
        {"method": "initialized", "params": {}},
        {"id": 1, "method": "initialize", "params": {"capabilities": {}, "rootUri": None}},
        {"method": "initialized", "params": {}},
        {"id": 2, "method": "textDocument/hover", "params": {"position": "here"}},
        {"id": 3, "method": "rapid/approve"},
        {"id": 4, "method": "shutdown"},
        {"id": 5, **search},
        {"method": "exit"},
    )
    errors = {
        number: reply["error"]["code"] for number, reply in replies.items() if "error" in reply
    }
    assert errors == {0: -32002, 2: -32602, 3: -32601, 5: -32600}
    assert replies[4]["result"] is None
    assert replies[1]["result"]["serverInfo"] == {"name": "rapid", "version": __version__}
    assert replies[1]["result"]["capabilities"]["positionEncoding"] == "utf-16"
    assert "diagnosticProvider" not in replies[1]["result"]["capabilities"]
    assert code == 0


def test_exit_without_shutdown_is_a_failure(folder):
    assert converse(folder, {"method": "exit"}) == (1, {})


def test_version(folder):
    assert folder.run("rapid-lsp", "--version").out == f"rapid-lsp {__version__}\n"
