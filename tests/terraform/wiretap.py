"""A recorder that names each call as AWS's models do, and keeps its reply."""

import functools
import json
import re
from dataclasses import dataclass
from urllib.parse import parse_qsl, unquote

import botocore.session
from loopback import Recorder

ADDON_VERSIONS = {
    "addons": [
        {"addonVersions": [{"addonVersion": "v1.0.0-eksbuild.1", "compatibilities": [{"defaultVersion": True}]}]}
    ]
}


@dataclass
class Exchange:
    service: str
    operation: str
    # From the path, the query, and a body that is JSON or a form.
    parameters: dict
    body: bytes
    reply: str = ""
    status: int = 0


@functools.cache
def routes(model_name):
    """Each operation with its method, a pattern for its path, and the query keys and headers that pick it."""
    model, found = botocore.session.get_session().get_service_model(model_name), []
    for operation in map(model.operation_model, model.operation_names):
        path, _, query = operation.http["requestUri"].partition("?")
        pattern = re.sub(r"\{(\w+)(\+?)\}", lambda it: f"(?P<{it[1]}>{'.+' if it[2] else '[^/]+'})", path)
        shape = operation.input_shape
        required = [shape.members[name].serialization for name in (shape.required_members if shape else [])]
        if operation.deprecated:
            continue
        headers = [it["name"] for it in required if it.get("location") == "header"]
        keys = {it["name"] for it in required if it.get("location") == "querystring"}
        keys |= dict(parse_qsl(query, keep_blank_values=True)).keys()
        found.append((operation.name, operation.http["method"], pattern, keys, headers))
    # The most exact first.
    return sorted(found, key=lambda route: (-len(route[3]) - len(route[4]), route[2].count("?P")))


def name_call(method, url, headers, body):
    service = re.search(r"Credential=[^/]+/[^/]+/[^/]+/([^/]+)/", headers["Authorization"])[1]
    if target := headers.get("X-Amz-Target"):
        return Exchange(service, target.rpartition(".")[2], json.loads(body or "{}"), body)
    if headers.get("Content-Type", "").startswith("application/x-www-form-urlencoded"):
        form = dict(parse_qsl(body.decode()))
        return Exchange(service, form["Action"], form, body)
    query = dict(parse_qsl(url.query, keep_blank_values=True))
    model = "s3control" if url.path.startswith("/v20180820/") else service
    for operation, its_method, pattern, keys, needed in routes(model) if service in ("s3", "eks") else []:
        is_picked = method == its_method and keys <= query.keys() and all(name in headers for name in needed)
        if is_picked and (found := re.fullmatch(f"{pattern}/?", url.path)):
            in_path = {name: unquote(value) for name, value in found.groupdict().items()}
            return Exchange(
                service, operation, query | in_path | (json.loads(body) if service == "eks" and body else {}), body
            )
    return Exchange(service, f"{method} {url.path}", {}, body)


class Wiretap(Recorder):
    def __init__(self, emulator_port):
        super().__init__(emulator_port)
        self.exchanges = []
        # MiniStack gives a NAT gateway none, and no mode.
        self.nat_address = None

    def answer(self, method, url, headers, body):
        exchange = name_call(method, url, headers, body)
        self.exchanges.append(exchange)
        if exchange.operation == "DescribeAddonVersions":
            answer = 200, [("Content-Type", "application/json")], json.dumps(ADDON_VERSIONS).encode()
        else:
            answer = self.forward(method, url, headers, body)
        if exchange.operation == "DescribeNatGateways" and self.nat_address:
            item = f"<item><isPrimary>true</isPrimary><publicIp>{self.nat_address}</publicIp></item>"
            address = f"<availabilityMode>zonal</availabilityMode><natGatewayAddressSet>{item}</natGatewayAddressSet>"
            answer = *answer[:2], answer[2].replace(b"<natGatewayAddressSet/>", address.encode())
        exchange.status, exchange.reply = answer[0], answer[2].decode(errors="replace")
        return answer
