//! Making an app's Secret from its entry, and restarting the workloads that read it when that changes.

use tenantry_cluster::Scope;
use tenantry_domain::cluster::secrets::{Entry, Reader, Secret, is_made_for};
use tenantry_domain::model::entry::{EntryVersion, VersionId, own_entry_name, shared_entry_name};
use tenantry_domain::model::failure::Code;
use tenantry_domain::model::ids::AppDir;
use tenantry_domain::model::kubernetes::Kind;
use tenantry_domain::tenant::{Look, Tenant};
use tenantry_secrets::Value;

use crate::round::{Round, Trouble};

pub struct Found<T> {
    name: String,
    pub version: EntryVersion,
    pub entry: T,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Occasion {
    /// The app is being turned on, so no pod has missed a Secret that is new.
    Start,
    Rotation,
}

fn trouble(error: impl Into<tenantry_secrets::Error>) -> Trouble {
    Trouble::Secrets(error.into().into())
}

impl Round<'_> {
    /// The entry that the app's Secret is made from. Of a shared one, the version `wanted`, or else the released one.
    pub async fn entry(
        &self,
        tenant: &Tenant,
        app: &AppDir,
        wanted: Option<&VersionId>,
        notes: &mut Vec<String>,
    ) -> Result<Option<Found<Result<Entry, &'static str>>>, Trouble> {
        let (secrets, store, group) = (&self.sync.secrets, &self.sync.store, self.plane.group());
        let found = |name: &str, value: Value, is_shared| Found {
            name: secrets.full_name(name),
            version: EntryVersion { id: value.version, is_shared },
            entry: Entry::parse(&value.text),
        };
        let name = own_entry_name(tenant.id(), app);
        if let Some(value) = Box::pin(secrets.read(&name)).await.map_err(trouble)? {
            if Some(value.written_at) > store.predecessor_left_at(tenant).await.map_err(trouble)? {
                return Ok(Some(found(&name, value, false)));
            }
            let name = secrets.full_name(&name);
            notes.push(format!("{name} was not used: it was written for an earlier tenant with this id"));
        }
        if !self.delivery.shared_secrets.contains(app) {
            return Ok(None);
        }

        let (name, ledger) = (shared_entry_name(group, app), store.ledger(group).await.map_err(trouble)?);
        let version = wanted.or(ledger.rolling().secrets.released.get(app));
        let mut value = Box::pin(secrets.read_version(&name, version)).await.map_err(trouble)?;
        if value.is_none() && version.is_some() {
            value = Box::pin(secrets.read(&name)).await.map_err(trouble)?;
        }
        Ok(value.map(|value| found(&name, value, true)))
    }

    /// [`Self::entry`]. One that is malformed fails the change.
    pub async fn usable_entry(
        &self,
        tenant: &Tenant,
        app: &AppDir,
        wanted: Option<&VersionId>,
        look: &mut Look,
    ) -> Result<Option<Found<Entry>>, Trouble> {
        let Some(Found { name, version, entry }) = self.entry(tenant, app, wanted, &mut look.notes).await? else {
            return Ok(None);
        };
        if let Err(problem) = &entry {
            look.fail(
                Code::InvalidSecret,
                format!("the secret {name} cannot be used: {problem}"),
                "Correct it, then retry.",
            );
        }
        Ok(entry.ok().map(|entry| Found { name, version, entry }))
    }

    /// Returns false if it must be tried again.
    pub async fn write_secret(
        &self,
        tenant: &Tenant,
        app: &AppDir,
        Found { version, entry, .. }: &Found<Entry>,
        occasion: Occasion,
        look: &mut Look,
    ) -> Result<bool, Trouble> {
        let (cluster, namespace) = (self.cluster().await?, tenant.namespace());
        let is_rotated = match cluster.get::<Secret>(Kind::SECRET, Scope::Namespace(namespace), app.as_str()).await? {
            Some(secret) if entry.is_held_by(&secret) => secret.was_rotated_to(&version.id),
            Some(secret) if !is_made_for(&secret.metadata, app) || !entry.could_replace(&secret, app) => {
                look.notes.push(format!("left Secret {app} as it is: it holds values that Tenantry did not put there"));
                false
            }
            present => {
                let replacing = present.as_ref().map(|secret| secret.metadata.resource_version.as_str());
                let rotated = (present.is_some() || occasion == Occasion::Rotation).then_some(&version.id);
                if !cluster.save_secret(namespace, entry.manifest(tenant.id(), app, replacing, rotated)).await? {
                    look.wait(format!("someone else has just made Secret {app}"));
                    return Ok(false);
                }
                rotated.is_some()
            }
        };
        if is_rotated {
            self.restart_readers(tenant, app, &version.id, look).await?;
        }
        Ok(true)
    }

    async fn restart_readers(
        &self,
        tenant: &Tenant,
        secret: &AppDir,
        version: &VersionId,
        look: &mut Look,
    ) -> Result<(), Trouble> {
        let (cluster, scope) = (self.cluster().await?, Scope::Namespace(tenant.namespace()));
        for kind in Kind::LONG_RUNNING {
            for reader in cluster.list::<Reader>(kind, scope).await?.iter().filter(|reader| reader.reads(secret)) {
                if let Some(restart) = reader.restart(secret, version) {
                    cluster.patch((kind, scope, &reader.metadata.name), restart).await?;
                }
                let mut apps = tenant.git().apps();
                if let Some((dir, app)) = apps.find(|(_, app)| reader.metadata.makers().any(|it| it == app.application))
                {
                    // So that the next look does not find the health from before the restart.
                    cluster.refresh(&app.application).await?;
                    look.restarted.insert(dir.clone());
                }
            }
        }
        Ok(())
    }

    /// Makes the rotations that are due. Their apps are judged from the next look on.
    pub async fn rotate(&self, tenant: &Tenant, look: &mut Look) -> Result<(), Trouble> {
        if !self.enter(tenant).await? {
            self.fail_at_the_door(tenant, "write Secrets", look);
            return Ok(());
        }
        for (app, version) in tenant.desired().due_rotations() {
            let (wanted, findings) = (version.is_shared.then_some(&version.id), look.findings.len());
            if let Some(entry) = self.usable_entry(tenant, app, wanted, look).await? {
                self.write_secret(tenant, app, &entry, Occasion::Rotation, look).await?;
            }
            // An entry that has been deleted leaves the Secret as it is.
            if look.findings.len() == findings {
                look.secrets.insert(app.clone(), version.clone());
            }
        }
        look.wait("its Secrets are being rotated".to_owned());
        Ok(())
    }
}
