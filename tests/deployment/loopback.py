"""The servers around a deployment: an OIDC issuer, a Git host, a cluster, and a recorder in front of the emulator."""

import base64
import http.client
import json
import os
import re
import ssl
import subprocess
import threading
import time
from datetime import UTC, datetime, timedelta
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from ipaddress import ip_address
from typing import NamedTuple
from urllib.parse import urlsplit

import jwt
from cryptography import x509
from cryptography.hazmat.primitives import hashes
from cryptography.hazmat.primitives.asymmetric import ec, rsa
from cryptography.hazmat.primitives.serialization import Encoding, NoEncryption, PrivateFormat


class Server:
    """Serves `self.answer(method, url, headers, body)`, which returns a status, headers and a body."""

    def __init__(self):
        answer = self.answer

        class Handler(BaseHTTPRequestHandler):
            protocol_version = "HTTP/1.1"

            def serve(self):
                status, headers, body = answer(self.command, urlsplit(self.path), self.headers, self.body())
                self.send_response(status)
                for name, value in headers:
                    if name.lower() not in ("content-length", "transfer-encoding", "connection", "date", "server"):
                        self.send_header(name, value)
                length = {name.lower(): value for name, value in headers}.get("content-length", "0")
                self.send_header("Content-Length", length if self.command == "HEAD" else str(len(body)))
                self.end_headers()
                self.wfile.write(body)

            def body(self):
                if self.headers.get("Transfer-Encoding") != "chunked":
                    return self.rfile.read(int(self.headers.get("Content-Length", 0)))
                body = b""
                while size := int(self.rfile.readline(), 16):
                    body += self.rfile.read(size + 2)[:-2]
                self.rfile.readline()
                return body

            def log_message(self, *_):
                pass

            do_GET = do_HEAD = do_POST = do_PUT = do_PATCH = do_DELETE = serve

        class Listener(ThreadingHTTPServer):
            # Terraform opens 30 connections at once, and the default is 5.
            request_queue_size = 128

        self.server = Listener(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self.server.server_port}"

    def __enter__(self):
        threading.Thread(target=self.server.serve_forever, daemon=True).start()
        return self

    def __exit__(self, *_):
        self.server.shutdown()
        self.server.server_close()


class Issuer(Server):
    CLIENT_ID = "tenantry-cli"

    def __init__(self):
        super().__init__()
        self.key = rsa.generate_private_key(public_exponent=65537, key_size=2048)

    def answer(self, _method, url, _headers, _body):
        public = jwt.algorithms.RSAAlgorithm.to_jwk(self.key.public_key(), as_dict=True)
        documents = {
            "/.well-known/openid-configuration": {"issuer": self.url, "jwks_uri": f"{self.url}/keys"},
            "/keys": {"keys": [public | {"kid": "only", "alg": "RS256"}]},
        }
        return (200 if url.path in documents else 404), [], json.dumps(documents.get(url.path)).encode()

    def token(self, username, key=None, **claims):
        now = int(time.time())
        usual = {"iss": self.url, "client_id": self.CLIENT_ID, "iat": now, "exp": now + 3600, "scope": "tenantry/api"}
        claims = usual | {"sub": f"id-of-{username}", "username": username} | claims
        return jwt.encode(claims, key or self.key, "RS256", headers={"kid": "only"})


class GitHost(Server):
    """Bare repositories behind `git http-backend`, for callers that send the one credential."""

    def __init__(self, folder, authorization):
        super().__init__()
        self.folder, self.authorization = folder, authorization
        self.environment = {"PATH": os.environ["PATH"], "HOME": str(folder), "GIT_CONFIG_NOSYSTEM": "1"}

    def git(self, name, *arguments):
        identity = ["-c", "user.name=Test", "-c", "user.email=test@example.com"]
        command = ["git", *identity, f"--git-dir={self.folder}/{name}.git", *arguments]
        return subprocess.check_output(command, env=self.environment, cwd=self.folder, text=True).strip()

    def create(self, name, content):
        self.git(name, "init", "--quiet", "--bare", "--initial-branch=main")
        self.git(name, f"--work-tree={content}", "add", "--all")
        self.git(name, f"--work-tree={content}", "commit", "--quiet", "--message=Start")
        return f"{self.url}/{name}.git"

    def answer(self, method, url, headers, body):
        if headers.get("Authorization") != self.authorization:
            return 401, [("WWW-Authenticate", 'Basic realm="git"')], b""
        request = {
            "GIT_PROJECT_ROOT": str(self.folder),
            "GIT_HTTP_EXPORT_ALL": "1",
            "REMOTE_USER": "tenantry",
            "REQUEST_METHOD": method,
            "PATH_INFO": url.path,
            "QUERY_STRING": url.query,
            "CONTENT_TYPE": headers.get("Content-Type", ""),
        }
        reply = subprocess.check_output(["git", "http-backend"], input=body, env=self.environment | request)
        head, _, body = reply.partition(b"\r\n\r\n")
        fields = dict(line.split(": ", 1) for line in head.decode().splitlines())
        return int(fields.pop("Status", "200").split()[0]), fields.items(), body


def certificate(name, key, authority_key, extension):
    now = datetime.now(UTC)
    subject, issuer = (x509.Name.from_rfc4514_string(f"CN={it}") for it in (name, "authority"))
    return (
        x509.CertificateBuilder(issuer, subject, key.public_key(), x509.random_serial_number())
        .not_valid_before(now - timedelta(days=1))
        .not_valid_after(now + timedelta(days=1))
        .add_extension(extension, critical=False)
        .sign(authority_key, hashes.SHA256())
        .public_bytes(Encoding.PEM)
    )


class RefusingCluster(Server):
    """A Kubernetes API that grants nothing. It keeps each request's method, path and Authorization header."""

    def __init__(self, folder):
        super().__init__()
        self.requests = []
        authority_key, key = (ec.generate_private_key(ec.SECP256R1()) for _ in range(2))
        self.authority = certificate("authority", authority_key, authority_key, x509.BasicConstraints(True, None))
        address = x509.SubjectAlternativeName([x509.IPAddress(ip_address("127.0.0.1"))])
        (folder / "server.pem").write_bytes(
            certificate("cluster", key, authority_key, address)
            + key.private_bytes(Encoding.PEM, PrivateFormat.PKCS8, NoEncryption())
        )
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        context.load_cert_chain(folder / "server.pem")
        # Each connection shakes hands in its own thread, so that an idle one holds up no other.
        self.server.socket = context.wrap_socket(self.server.socket, server_side=True, do_handshake_on_connect=False)
        self.url = f"https://127.0.0.1:{self.server.server_port}"

    def description(self, name):
        """What EKS's DescribeCluster would answer."""
        authority = {"data": base64.b64encode(self.authority).decode()}
        cluster = {"name": name, "status": "ACTIVE", "endpoint": self.url, "certificateAuthority": authority}
        return 200, [("Content-Type", "application/json")], json.dumps({"cluster": cluster}).encode()

    def answer(self, method, url, headers, _body):
        self.requests.append((method, url.path, headers.get("Authorization")))
        status = {
            "apiVersion": "v1",
            "kind": "Status",
            "metadata": {},
            "status": "Failure",
            "reason": "Forbidden",
            "message": "this user may do nothing here",
            "code": 403,
        }
        return 403, [("Content-Type", "application/json")], json.dumps(status).encode()


class Call(NamedTuple):
    operation: str
    path: str
    headers: http.client.HTTPMessage
    body: bytes


def operation_of(method, path, headers):
    # EKS names an operation by its method and path, where the other services use a header.
    if method == "GET" and re.fullmatch("/clusters/[^/]+", path):
        return "DescribeCluster"
    return headers.get("X-Amz-Target", f"{method} {path}").rpartition(".")[2]


class Recorder(Server):
    """Passes each request on to the emulator, and keeps it as a `Call`.

    `faults` stages what the emulator never does. It maps an operation to a function that answers in its place, and
    that is given a function which fetches the emulator's answer.
    """

    def __init__(self, emulator_port):
        super().__init__()
        self.emulator_port = emulator_port
        self.requests = []
        self.faults = {}
        self.answered = {}

    def answer(self, method, url, headers, body):
        operation = operation_of(method, url.path, headers)
        self.requests.append(Call(operation, url.path, headers, body))
        fault = self.faults.get(operation, lambda forward: forward())
        return fault(lambda: self.forward(method, url, headers, body))

    def forward(self, method, url, headers, body):
        """On a busy machine a client can drop a reply and ask again, and a second `Create…` would then be refused."""
        call = headers.get("amz-sdk-invocation-id")
        answer = self.answered.get(call) or self.ask_emulator(method, url, headers, body)
        if call and answer[0] < 300:
            self.answered[call] = answer
        return answer

    def ask_emulator(self, method, url, headers, body):
        connection = http.client.HTTPConnection("127.0.0.1", self.emulator_port, timeout=60)
        try:
            target = f"{url.path}?{url.query}" if url.query else url.path
            connection.request(method, target, body, dict(headers))
            reply = connection.getresponse()
            return reply.status, reply.getheaders(), reply.read()
        finally:
            connection.close()
