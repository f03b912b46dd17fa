//! Settings of the mesh that cost connections or data.

use super::workload::Workload;
use super::{Hits, Tenant};
use crate::Rule;
use crate::render::Unit;
use crate::tree::Node;

const NFS_PORT: &str = "2049";

pub fn keep_alive(unit: &Unit<'_>, hits: &mut Hits) {
    for rule in unit.objects_or_written().iter().filter(|object| object.kind() == "DestinationRule") {
        // It can be set for the host, a subset or a port.
        for (key, value) in rule.descendants() {
            if key == "maxRequestsPerConnection" && value.number() == Some(1) {
                hits.add(Rule::NoKeepAlive, &value.place, "`maxRequestsPerConnection: 1` turns keep-alive off");
            }
        }
    }
}

pub fn nfs(workload: &Workload<'_>, tenant: &Tenant<'_>, hits: &mut Hits) {
    if let Some(usage) = nfs_usage(workload, tenant)
        && has_sidecar(workload, tenant)
        && !is_safe_from_sidecar(workload.pod)
    {
        let problem = format!("{workload} uses NFS beside an Istio sidecar, and port {NFS_PORT} is not excluded");
        hits.add(Rule::NfsThroughSidecar, &usage.place, problem);
    }
}

/// A volume on NFS or EFS, or a variable that sends a client in the pod to NFS's port.
fn nfs_usage<'a>(workload: &Workload<'a>, tenant: &Tenant<'a>) -> Option<&'a Node> {
    let says_nfs =
        |text: Option<&str>| text.is_some_and(|it| it.split(['-', '.']).any(|word| matches!(word, "nfs" | "efs")));
    let is_nfs = |volume: &Node| {
        volume.get("nfs").is_some_and(|_| !volume.is_unknown()) || says_nfs(volume.text_at("csi.driver"))
    };
    let claims_nfs = |claim: &Node| {
        let class = claim.text_at("spec.storageClassName");
        let provisioner = class.and_then(|name| tenant.named("StorageClass", name)?.text_at("provisioner"));
        let volume =
            claim.text_at("spec.volumeName").and_then(|name| tenant.named("PersistentVolume", name)?.get("spec"));
        says_nfs(provisioner.or(class)) || volume.is_some_and(is_nfs)
    };
    let claim =
        |volume: &Node| tenant.named("PersistentVolumeClaim", volume.text_at("persistentVolumeClaim.claimName")?);
    let is_nfs_address = |text: &str| {
        text.starts_with("nfs://")
            || text.split('/').any(|part| part.rsplit_once(':').is_some_and(|it| it.1 == NFS_PORT))
    };
    let mut variables = workload.containers().iter().flat_map(|container| container.items_at("env"));
    let mut volumes = workload.pod.items_at("spec.volumes").iter();
    volumes
        .find(|volume| is_nfs(volume) || claim(volume).is_some_and(claims_nfs))
        .or_else(|| workload.object.items_at("spec.volumeClaimTemplates").iter().find(|claim| claims_nfs(claim)))
        .or_else(|| variables.find(|variable| variable.text_at("value").is_some_and(is_nfs_address)))
}

fn has_sidecar(workload: &Workload<'_>, tenant: &Tenant<'_>) -> bool {
    let pod = workload.pod;
    if workload.containers().iter().any(is_proxy) {
        return true;
    }
    let injection = || tenant.all("Namespace").find_map(|namespace| marking(namespace, "istio-injection")?.text());
    if pod.text_at("spec.hostNetwork") == Some("true") || injection().is_some_and(|it| it != "enabled") {
        return false;
    }
    match marking(pod, "sidecar.istio.io/inject") {
        Some(inject) => inject.text() == Some("true"),
        None => {
            injection().is_some()
                || tenant.all("Namespace").chain([pod]).any(|it| marking(it, "istio.io/rev").is_some())
        }
    }
}

/// The traffic goes around the sidecar, or the sidecar outlives the app.
fn is_safe_from_sidecar(pod: &Node) -> bool {
    let says = |key, test: fn(&str) -> bool| {
        marking(pod, key).is_some_and(|it| it.is_unknown() || it.text().is_some_and(test))
    };
    says("traffic.sidecar.istio.io/excludeOutboundPorts", |ports| ports.split(',').any(|port| port.trim() == NFS_PORT))
        || says("sidecar.istio.io/nativeSidecar", |native| native == "true")
        || says("proxy.istio.io/config", |config| config.contains("EXIT_ON_ZERO_ACTIVE_CONNECTIONS"))
        || pod.items_at("spec.initContainers").iter().any(is_proxy)
}

fn is_proxy(container: &Node) -> bool {
    container.text_at("name") == Some("istio-proxy")
}

/// A label, or else an annotation.
fn marking<'a>(object: &'a Node, key: &str) -> Option<&'a Node> {
    ["metadata.labels", "metadata.annotations"].into_iter().find_map(|field| object.at(field)?.get(key))
}
