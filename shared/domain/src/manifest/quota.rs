//! What suspends a tenant: a quota of no pods and no Jobs.
//!
//! It holds whatever makes the pods, so no app's files change. Argo CD has nothing to heal, and no autoscaler gets past it.

use super::files::{File, FileKind};
use super::yaml::scalar;
use crate::model::kubernetes::SUSPENSION_QUOTA;

/// In the tenant's folder, where its parent Application finds it.
pub const FILE: &str = "tenantry-suspended.yaml";
pub const LIMITED: [&str; 2] = ["pods", "count/jobs.batch"];

pub(super) fn file(namespace: &str) -> File {
    let limits = String::from_iter(LIMITED.map(|resource| format!("    {resource}: \"0\"\n")));
    let text = format!(
        "\
# This tenant is suspended. `tenantry tenant resume` removes this file.
apiVersion: v1
kind: ResourceQuota
metadata:
  name: {SUSPENSION_QUOTA}
  namespace: {}
spec:
  hard:
{limits}",
        scalar::string(namespace)
    );
    File { kind: FileKind::Regular, bytes: text.into() }
}
