"""A Git host on loopback: `git http-backend`, with a count of pushes and a fetch that can be held up."""

import os
import shutil
import subprocess
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

GIT_ENV = {
    "PATH": os.environ["PATH"],
    "GIT_CONFIG_GLOBAL": "/dev/null",
    "GIT_CONFIG_NOSYSTEM": "1",
    "GIT_AUTHOR_NAME": "Benchmark",
    "GIT_AUTHOR_EMAIL": "benchmark@example.com",
    "GIT_COMMITTER_NAME": "Benchmark",
    "GIT_COMMITTER_EMAIL": "benchmark@example.com",
}


def git(folder: Path, *args: str, stdin: bytes = b"") -> bytes:
    return subprocess.run(["git", *args], cwd=folder, env=GIT_ENV, input=stdin, capture_output=True, check=True).stdout


class GitHost(ThreadingHTTPServer):
    def __init__(self, root: Path) -> None:
        super().__init__(("127.0.0.1", 0), Backend)
        self.root, self.pushes = root, 0
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.holds_next, self.held, self.released = False, threading.Event(), threading.Event()
        threading.Thread(target=self.serve_forever, daemon=True).start()

    def create(self, name: str) -> str:
        git(self.root, "init", "--bare", "--initial-branch=main", name)
        # A host does its housekeeping at other times, and on other cores.
        git(self.root / name, "config", "receive.autogc", "false")
        return f"{self.url}/{name}"


class Backend(BaseHTTPRequestHandler):
    server: GitHost

    def body(self) -> bytes:
        if self.headers["Transfer-Encoding"] != "chunked":
            return self.rfile.read(int(self.headers["Content-Length"] or 0))
        chunks = []
        while chunk := self.rfile.read(int(self.rfile.readline(), 16) + 2)[:-2]:
            chunks.append(chunk)
        return b"".join(chunks)

    def do_GET(self) -> None:
        host, body = self.server, self.body()
        path, _, query = self.path.partition("?")
        host.pushes += path.endswith("/git-receive-pack")
        if host.holds_next:
            host.holds_next = False
            host.held.set()
            host.released.wait()
        env = GIT_ENV | {
            "GIT_PROJECT_ROOT": str(host.root),
            "GIT_HTTP_EXPORT_ALL": "1",
            "GIT_PROTOCOL": self.headers["Git-Protocol"] or "",
            "HTTP_CONTENT_ENCODING": self.headers["Content-Encoding"] or "",
            "REMOTE_USER": "benchmark",
            "REQUEST_METHOD": self.command,
            "PATH_INFO": path,
            "QUERY_STRING": query,
            "CONTENT_TYPE": self.headers["Content-Type"] or "",
            "CONTENT_LENGTH": str(len(body)),
        }
        with subprocess.Popen(["git", "http-backend"], env=env, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as cgi:
            assert cgi.stdin and cgi.stdout
            cgi.stdin.write(body)
            cgi.stdin.close()
            headers = dict(line.decode().strip().split(": ", 1) for line in iter(cgi.stdout.readline, b"\r\n"))
            self.send_response(int(headers.pop("Status", "200")[:3]))
            for name, value in headers.items():
                self.send_header(name, value)
            self.end_headers()
            shutil.copyfileobj(cgi.stdout, self.wfile)

    do_POST = do_GET

    def log_message(self, format: str, *args: object) -> None:
        pass
