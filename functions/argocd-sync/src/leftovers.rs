//! Deleting what apps that are gone have left in their tenant's namespace.

use std::collections::BTreeSet;

use tenantry_cluster::Scope;
use tenantry_domain::cluster::leftovers::{Fate, LeftoverKind, LeftoverRule, fate};
use tenantry_domain::cluster::secrets::Secret;
use tenantry_domain::cluster::{Object, adoption_command};
use tenantry_domain::model::applied::Applied;
use tenantry_domain::model::ids::AppDir;
use tenantry_domain::model::kubernetes::Kind;
use tenantry_domain::tenant::{Look, Tenant};

use crate::round::{Round, Trouble};
use crate::secrets::Found;

impl Round<'_> {
    pub async fn delete_leftovers(
        &self,
        tenant: &Tenant,
        applied: &Applied,
        gone: &[AppDir],
        look: &mut Look,
    ) -> Result<(), Trouble> {
        let (cluster, name, plane) = (self.cluster().await?, applied.namespace.as_str(), &self.plane.id);
        let Some(namespace) = cluster.namespace(name).await? else { return Ok(()) };
        if !namespace.belongs_to(plane) {
            let command = adoption_command(name, plane);
            look.notes
                .push(format!("did not look for leftovers: the namespace is not Tenantry's; `{command}` adopts it"));
            return Ok(());
        }
        cluster.bind_rights(name).await?;

        let rules = self.plane.request.spec.leftovers.clone().unwrap_or_else(LeftoverRule::defaults);
        let kinds = rules.iter().flat_map(|rule| rule.kinds.iter().copied()).chain([LeftoverKind::Secret]);
        let neighbours: Vec<&AppDir> = applied.apps.keys().collect();
        for kind in kinds.collect::<BTreeSet<_>>() {
            for object in cluster.objects(kind.into(), Scope::Namespace(name)).await? {
                let mut fates =
                    gone.iter().filter_map(|app| Some((app, fate(&object, (tenant.id(), app), &neighbours, &rules)?)));
                let Some((app, fate)) = fates.next() else { continue };
                let reason = match fate {
                    Fate::Keep(reason) => reason,
                    Fate::DeleteIfReplaceable if !self.is_replaceable(tenant, app, &object).await? => {
                        "Tenantry could not make it again".to_owned()
                    }
                    Fate::Delete | Fate::DeleteIfReplaceable => {
                        cluster.delete(&object).await?;
                        tracing::info!(tenant = %tenant.id(), %app, %object, "deleted");
                        look.deleted.push(object.to_string());
                        continue;
                    }
                };
                look.notes.push(format!("kept {object}: {reason}"));
            }
        }
        Ok(())
    }

    async fn is_replaceable(&self, tenant: &Tenant, app: &AppDir, secret: &Object) -> Result<bool, Trouble> {
        let Some(Found { entry: Ok(entry), .. }) = self.entry(tenant, app, None, &mut Vec::new()).await? else {
            return Ok(false);
        };
        let (cluster, scope) = (self.cluster().await?, Scope::Namespace(&secret.meta.namespace));
        let secret: Option<Secret> = cluster.get(Kind::SECRET, scope, &secret.meta.name).await?;
        Ok(secret.is_some_and(|secret| entry.could_replace(&secret, app)))
    }
}
