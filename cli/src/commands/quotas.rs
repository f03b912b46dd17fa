//! An AWS account's quotas, against what the default roots would add. The AWS CLI asks, with the user's own profile.

use anyhow::{Context, Result, bail};
use serde_json::Value;
use tenantry_domain::doctor::{Check, Defect};
use tokio::process::Command;

/// The functions, the two state machines, the Pipe and builds.
const ROLES_OF_CONTROL_PLANE: u64 = 14;
const ROLES_OF_PLANE: u64 = 5;
/// Two `m6i.large` nodes, and a third while they are replaced.
const VCPUS_OF_PLANE: u64 = 6;
/// One for each NAT gateway.
const ADDRESSES_OF_PLANE: u64 = 2;
/// For the stream's readers, the sweeper, rollouts and a few people in the console.
const FUNCTIONS_OF_CONTROL_PLANE: u64 = 16;
/// One execution for each route.
const FUNCTIONS_OF_PLANE: u64 = 4;

#[derive(clap::Args)]
pub struct Plan {
    /// The planes that Tenantry is to build
    #[arg(long, requires = "quotas", default_value_t = 1)]
    planes: u32,
    /// The tenants that are to get the default tenant root
    #[arg(long, requires = "quotas", default_value_t = 100)]
    tenants: u32,
    /// The vCPUs of all tenants' on-demand nodes together
    #[arg(long, requires = "quotas", default_value_t = 16)]
    vcpus: u32,
}

struct Quota {
    name: &'static str,
    service: &'static str,
    code: &'static str,
    /// A call that counts what is taken.
    usage: Option<&'static [&'static str]>,
    planned: u64,
}

const STANDARD_VCPUS: &[&str] = &[
    "ec2",
    "describe-instances",
    "--filters",
    "Name=instance-state-name,Values=pending,running",
    "Name=instance-type,Values=a*,c*,d*,h*,i*,m*,r*,t*,z*",
    "--query",
    "Reservations[].Instances[] | [?!InstanceLifecycle].CpuOptions",
];

fn quotas(plan: &Plan) -> [Quota; 6] {
    let [planes, tenants, vcpus] = [plan.planes, plan.tenants, plan.vcpus].map(u64::from);
    [
        Quota { name: "CodeBuild builds at once", service: "codebuild", code: "L-9D07B6EF", usage: None, planned: 1 },
        Quota {
            name: "Lambda concurrency",
            service: "lambda",
            code: "L-B99A9384",
            usage: None,
            planned: FUNCTIONS_OF_CONTROL_PLANE + FUNCTIONS_OF_PLANE * planes,
        },
        Quota {
            name: "vCPUs",
            service: "ec2",
            code: "L-1216C47A",
            usage: Some(STANDARD_VCPUS),
            planned: if planes == 0 { 0 } else { VCPUS_OF_PLANE * planes + vcpus },
        },
        Quota {
            name: "Elastic IPs",
            service: "ec2",
            code: "L-0263D0A3",
            usage: Some(&["ec2", "describe-addresses", "--query", "Addresses"]),
            planned: ADDRESSES_OF_PLANE * planes,
        },
        Quota {
            name: "VPCs",
            service: "vpc",
            code: "L-F678F1CE",
            usage: Some(&["ec2", "describe-vpcs", "--query", "Vpcs"]),
            planned: planes,
        },
        Quota {
            name: "IAM roles",
            service: "iam",
            code: "L-FE177D64",
            usage: None,
            planned: ROLES_OF_CONTROL_PLANE + ROLES_OF_PLANE * planes + tenants,
        },
    ]
}

pub async fn check(plan: &Plan) -> Result<Vec<Check>> {
    // Without this, a profile that has expired would be reported six times.
    aws(&["sts", "get-caller-identity"]).await?;
    let mut checks = Vec::new();
    for quota in quotas(plan) {
        let result = match quota.read().await {
            Ok(room) => quota.judge(room),
            Err(error) => Err(Defect::new(format!("{error:#}"), "Use credentials that may read the account's quotas")),
        };
        checks.push(Check::of(quota.name, result));
    }
    Ok(checks)
}

struct Room {
    limit: u64,
    taken: u64,
}

impl Quota {
    async fn read(&self) -> Result<Room> {
        // These two tell their own limits, and what is taken of them.
        match self.service {
            "iam" => {
                let summary = &aws(&["iam", "get-account-summary"]).await?["SummaryMap"];
                return Ok(Room { limit: number(summary, "RolesQuota")?, taken: number(summary, "Roles")? });
            }
            "lambda" => {
                let limits = &aws(&["lambda", "get-account-settings"]).await?["AccountLimit"];
                let limit = number(limits, "ConcurrentExecutions")?;
                return Ok(Room {
                    limit,
                    taken: limit.saturating_sub(number(limits, "UnreservedConcurrentExecutions")?),
                });
            }
            _ => {}
        }
        let ask = ["service-quotas", "get-service-quota", "--service-code", self.service, "--quota-code", self.code];
        let limit = number(&aws(&ask).await?["Quota"], "Value")?;
        let Some(usage) = self.usage else { return Ok(Room { limit, taken: 0 }) };
        // An instance counts by its vCPUs, and anything else as one.
        let weight = |it: &Value| it["CoreCount"].as_u64().unwrap_or(1) * it["ThreadsPerCore"].as_u64().unwrap_or(1);
        Ok(Room { limit, taken: aws(usage).await?.as_array().into_iter().flatten().map(weight).sum() })
    }

    fn judge(&self, Room { limit, taken }: Room) -> Result<String, Defect> {
        let Self { service, code, planned, .. } = self;
        let detail = format!("the quota is {limit}, with {taken} taken and {planned} planned");
        if *planned == 0 || taken + planned <= limit {
            return Ok(detail);
        }
        // IAM's quotas are the whole account's, and are kept in that region.
        let region = if *service == "iam" { " --region us-east-1" } else { "" };
        let request =
            format!("--service-code {service} --quota-code {code} --desired-value {}{region}", taken + planned);
        Err(Defect::new(detail, format!("Run `aws service-quotas request-service-quota-increase {request}`")))
    }
}

/// Service Quotas writes a count as 5.0.
fn number(object: &Value, field: &str) -> Result<u64> {
    Ok(object[field].as_f64().with_context(|| format!("AWS's answer has no {field}"))? as u64)
}

async fn aws(arguments: &[&str]) -> Result<Value> {
    let output = Command::new("aws").args(arguments).args(["--output", "json"]).output().await;
    let output = output.context("cannot run `aws`; install the AWS CLI")?;
    if !output.status.success() {
        bail!("`aws {}` failed: {}", arguments[..2].join(" "), String::from_utf8_lossy(&output.stderr).trim());
    }
    Ok(serde_json::from_slice(&output.stdout)?)
}
