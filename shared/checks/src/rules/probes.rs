//! Probes that are missing, or that kill healthy pods.

use super::Hits;
use super::workload::{Workload, container_name};
use crate::Rule;
use crate::tree::Node;

const SECONDS_TO_START: u64 = 60;

pub fn check(workload: &Workload<'_>, hits: &mut Hits) {
    let containers = workload.containers();
    // One is enough, because helpers beside the main container seldom need their own.
    if let Some(first) = containers.first()
        && containers.iter().all(|container| container.get("readinessProbe").is_none())
    {
        hits.add(Rule::NoReadinessProbe, &first.place, format!("{workload} has no readiness probe"));
    }
    for container in containers {
        let Some(liveness) = container.get("livenessProbe") else { continue };
        let name = container_name(container);
        if let Some(asked @ (path, _)) = endpoint(container, "livenessProbe")
            && endpoint(container, "readinessProbe") == Some(asked)
        {
            let problem = format!("container {name} asks {path} for both liveness and readiness");
            hits.add(Rule::SameProbePath, &liveness.place, problem);
        }
        if container.get("startupProbe").is_none()
            && let Some(seconds) = seconds_allowed(liveness).filter(|&seconds| seconds < SECONDS_TO_START)
        {
            let problem = format!("container {name} has no startup probe, and liveness allows it {seconds} seconds");
            hits.add(Rule::EarlyLivenessProbe, &liveness.place, problem);
        }
    }
}

/// The path and the port of an HTTP probe, with a port's name turned into its number.
fn endpoint<'a>(container: &'a Node, probe: &str) -> Option<(&'a str, &'a str)> {
    let request = container.get(probe)?.get("httpGet")?;
    let (path, port) = (request.get("path"), request.text_at("port")?);
    let named = container.items_at("ports").iter().find(|declared| declared.text_at("name") == Some(port));
    let port = named.and_then(|declared| declared.text_at("containerPort")).unwrap_or(port);
    (!path.is_some_and(Node::is_unknown)).then(|| (path.and_then(Node::text).unwrap_or("/"), port))
}

fn seconds_allowed(probe: &Node) -> Option<u64> {
    let failing = probe.number_or("periodSeconds", 10)? * probe.number_or("failureThreshold", 3)?;
    Some(probe.number_or("initialDelaySeconds", 0)? + failing)
}
