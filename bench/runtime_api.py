"""Running one function's `bootstrap` for one event, behind Lambda's Runtime API."""

import json
import re
import subprocess
import tempfile
import threading
import time
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import Any

from fleet import CHECKOUT, DUMMY_AWS, PATIENCE_SECONDS, Fleet


@dataclass
class Invocation:
    seconds_to_ask: float
    seconds: float
    peak_megabytes: float


def sample_event(function: str, made: Fleet) -> Any:
    """Names the fleet's records in place of the example's, so that the function finds them."""
    text = (CHECKOUT / "events" / f"{function}.json").read_text()
    for sample, real in {"seoul": made.planes[0], "tenant-a": made.tenants[0], "APP#dev": "APP#g"}.items():
        text = text.replace(sample, real)
    return json.loads(text)


def invoke(program: Path, event: object, fleet: Fleet) -> Invocation:
    """From the start of the process until its reply. An error reply stops the benchmark."""
    replies: list[tuple[float, str, bytes]] = []
    has_replied = threading.Event()

    class RuntimeApi(BaseHTTPRequestHandler):
        def do_GET(self) -> None:
            if replies:
                return
            asked.append(time.monotonic())
            self.send_response(200)
            self.send_header("Lambda-Runtime-Aws-Request-Id", "benchmark")
            self.send_header("Lambda-Runtime-Deadline-Ms", str(int((time.time() + PATIENCE_SECONDS) * 1000)))
            self.end_headers()
            self.wfile.write(json.dumps(event).encode())

        def do_POST(self) -> None:
            replies.append((time.monotonic(), self.path, self.rfile.read(int(self.headers["Content-Length"]))))
            # The process waits for this answer, so it is still there to be measured.
            status = Path(f"/proc/{process.pid}/status").read_text()
            peaks.extend(int(kilobytes) / 1024 for kilobytes in re.findall(r"VmHWM:\s*(\d+)", status))
            has_replied.set()

        def log_message(self, format: str, *args: object) -> None:
            pass

    asked: list[float] = []
    peaks: list[float] = []
    lines = (CHECKOUT / "events/local.env").read_text().splitlines()
    with ThreadingHTTPServer(("127.0.0.1", 0), RuntimeApi) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        env = dict(line.split("=", 1) for line in lines if not line.startswith("#")) | DUMMY_AWS
        env |= {
            "AWS_ENDPOINT_URL": fleet.endpoints["aws"],
            "TABLE_NAME": fleet.endpoints["table"],
            "AWS_LAMBDA_FUNCTION_NAME": program.name,
            "AWS_LAMBDA_RUNTIME_API": f"127.0.0.1:{server.server_port}",
            "TMPDIR": tempfile.mkdtemp(dir=fleet.root),
        }
        start = time.monotonic()
        with subprocess.Popen([program], env=env, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as process:
            while not has_replied.wait(1) and process.poll() is None:
                pass
            process.kill()
        server.shutdown()
    assert replies, f"{program.name} ended without a reply"
    end, path, reply = replies[0]
    is_refusal = re.search(rb'"statusCode":[^2]', reply)
    assert path.endswith("/response") and not is_refusal, f"{program.name}: {reply!r}"
    return Invocation(asked[0] - start, end - start, peaks[0])
