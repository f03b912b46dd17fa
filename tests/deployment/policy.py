"""What IAM would ask of a recorded call, and whether a role's policy grants it. What it cannot judge is an error."""

import json
import re
from dataclasses import dataclass

from installation import ACCOUNT, FUNCTIONS, NAME, REGION

TRANSACTION_PARTS = {
    "Put": "PutItem",
    "Update": "UpdateItem",
    "Delete": "DeleteItem",
    "ConditionCheck": "ConditionCheckItem",
}


@dataclass(frozen=True)
class Need:
    action: str
    resource: str
    # The condition keys, each with its values.
    context: frozenset = frozenset()


def context(values):
    return frozenset((key.lower(), it if isinstance(it, tuple) else (it,)) for key, it in values.items())


def arn(service, resource):
    return f"arn:aws:{service}:{REGION}:{ACCOUNT}:{resource}"


def caller(headers):
    agents = f"{headers.get('User-Agent')} {headers.get('X-Amz-User-Agent')}"
    found = re.search(rf"\bapp/{NAME}-(\S+)", agents)
    assert found, f"a call names no function: {agents}"
    return found[1]


def on_table(operation, table, keys):
    leading = {"dynamodb:LeadingKeys": tuple(key["PK"]["S"] for key in keys)}
    return Need(f"dynamodb:{operation}", arn("dynamodb", f"table/{table}"), context(leading))


def needs(request, secret_arns):
    operation, path, headers, body = request
    service = re.search(r"Credential=[^/]+/[^/]+/[^/]+/([^/]+)/", headers["Authorization"])[1]
    call, action = json.loads(body or "{}"), f"{service}:{operation}"
    match service, operation:
        case "dynamodb", "TransactWriteItems":
            return [
                on_table(TRANSACTION_PARTS[kind], part["TableName"], [part.get("Key") or part["Item"]])
                for item in call["TransactItems"]
                for kind, part in item.items()
            ]
        case "dynamodb", "GetItem":
            return [on_table(operation, call["TableName"], [call["Key"]])]
        case "dynamodb", "BatchGetItem":
            return [on_table(operation, table, wanted["Keys"]) for table, wanted in call["RequestItems"].items()]
        case "dynamodb", "Query" | "Scan":
            index = f"/index/{call['IndexName']}" if "IndexName" in call else ""
            resources = [arn(service, f"table/{call['TableName']}{index}")]
        case "secretsmanager", "ListSecrets":
            resources = ["*"]
        case "secretsmanager", _:
            name = call.get("SecretId") or call["Name"]
            resources = [secret_arns.get(name, arn(service, f"secret:{name}-AbCdEf"))]
        case "states", "StartExecution":
            resources = [call["stateMachineArn"]]
        case "ecr", "DescribeRepositories":
            resources = [arn(service, f"repository/{name}") for name in call.get("repositoryNames", ["*"])]
        case "ecr", "DescribeImages":
            resources = [arn(service, f"repository/{call['repositoryName']}")]
        case "eks", "DescribeCluster":
            resources = [arn(service, f"cluster/{path.removeprefix('/clusters/')}")]
        case "events", "PutEvents":
            resources = [arn(service, f"event-bus/{it.get('EventBusName', 'default')}") for it in call["Entries"]]
        case "codebuild", "StartBuild" | "ListBuildsForProject":
            resources = [arn(service, f"project/{call['projectName']}")]
        case "codebuild", "BatchGetBuilds":
            resources = [arn(service, f"project/{build.partition(':')[0]}") for build in call["ids"]]
        case "logs", "GetLogEvents":
            resources = [arn(service, f"log-group:{call['logGroupName']}:log-stream:{call['logStreamName']}")]
        case _:
            raise AssertionError(f"teach policy.py which resource {action} needs")
    return [Need(action, resource) for resource in resources]


def listed(value):
    return [value] if isinstance(value, str) else value


def like(patterns, text, flags=0):
    def expression(pattern):
        return re.escape(pattern).replace(r"\*", ".*").replace(r"\?", ".")

    return any(re.fullmatch(expression(it), text, flags) for it in listed(patterns))


def names(statement, field, text, flags=0):
    if field in statement:
        return like(statement[field], text, flags)
    return not like(statement[f"Not{field}"], text, flags)


def applies(statement, need):
    if not (names(statement, "Action", need.action, re.IGNORECASE) and names(statement, "Resource", need.resource)):
        return False
    tests = statement.get("Condition", {}).items()
    return all(holds(operator, key, wanted, need) for operator, test in tests for key, wanted in test.items())


def holds(operator, key, wanted, need):
    values = dict(need.context).get(key.lower(), ())
    assert values or key != "dynamodb:LeadingKeys", f"the partition keys of {need} are not known"
    match operator:
        case "Null":
            return any(values) == (wanted == "false")
        case "StringEquals":
            return any(value in listed(wanted) for value in values)
        case "StringNotEquals":
            return not any(value in listed(wanted) for value in values)
        case "StringLike" | "ArnLike" | "ArnEquals" | "ForAnyValue:StringLike":
            return any(like(wanted, value) for value in values)
        case "ArnNotEquals":
            return not any(like(wanted, value) for value in values)
        case "ForAllValues:StringLike" | "ForAllValues:StringEquals":
            return all(like(wanted, value) for value in values)
    raise AssertionError(f"teach policy.py {operator}")


def allows(statements, need):
    return {statement["Effect"] for statement in statements if applies(statement, need)} == {"Allow"}


def statements_of_role(installation, role):
    iam = installation.aws("iam")
    documents = [
        iam.get_role_policy(RoleName=role, PolicyName=name)["PolicyDocument"]
        for name in iam.list_role_policies(RoleName=role)["PolicyNames"]
    ]
    attached = iam.list_attached_role_policies(RoleName=role)["AttachedPolicies"]
    inline = [statement for document in documents for statement in document["Statement"]]
    return inline + [statement for it in attached for statement in statements_of_policy(installation, it["PolicyArn"])]


def statements_of_policy(installation, policy_arn):
    iam = installation.aws("iam")
    version = iam.get_policy(PolicyArn=policy_arn)["Policy"]["DefaultVersionId"]
    return iam.get_policy_version(PolicyArn=policy_arn, VersionId=version)["PolicyVersion"]["Document"]["Statement"]


def statements_of(installation, function):
    """The policy of the role that the deployed function has."""
    role = installation.aws("lambda").get_function_configuration(FunctionName=f"{NAME}-{function}")["Role"]
    return statements_of_role(installation, role.rpartition("/")[2])


def holders(installation, need):
    return {function for function in FUNCTIONS if allows(statements_of(installation, function), need)}
