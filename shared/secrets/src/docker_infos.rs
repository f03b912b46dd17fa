//! Keeping a group's secret equal to its record.
//!
//! The secret is read before the record, and `AWSCURRENT` moves only from the version that was read. So a slow
//! writer can never put an older list over a newer one.

use aws_sdk_secretsmanager::error::ProvideErrorMetadata;
use tenantry_domain::group::Group;
use tenantry_domain::model::ids::GroupId;
use tenantry_domain::short_hash;
use tenantry_store::Store;

use crate::{Error, Secrets};

const CURRENT: &str = "AWSCURRENT";
/// A new version needs some label until it becomes current. Reusing one lets old versions expire.
const STAGED: &str = "TENANTRY_STAGED";
const ROUNDS: u32 = 8;
const PAUSE: std::time::Duration = std::time::Duration::from_millis(50);

enum Found {
    Nothing,
    AwaitingDeletion,
    Value { version_id: String, text: String },
}

impl Secrets {
    pub fn docker_infos_name(&self, group: &GroupId) -> String {
        // The suffix keeps a name from ending like the six random characters of an ARN.
        self.full_name(&format!("app-groups/{group}/docker-infos"))
    }

    pub async fn holds_docker_infos(&self, group: &Group) -> Result<bool, Error> {
        let found = Box::pin(self.find(&self.docker_infos_name(&group.id))).await?;
        Ok(matches!(found, Found::Value { text, .. } if text == group.content.secret_value()))
    }

    pub async fn sync_docker_infos(&self, store: &Store, group: &GroupId) -> Result<(), Error> {
        let name = self.docker_infos_name(group);
        let mut last_error = None;
        // Each write is followed by another look, because the group may have been saved again meanwhile.
        for round in 0..ROUNDS {
            // A read can lag behind a write, and so can a deletion.
            tokio::time::sleep(PAUSE * round.saturating_sub(1).pow(2)).await;
            let found = self.find(&name).await?;
            let wanted = store.group(group).await?.map(|group| (group.version, group.content.secret_value()));
            let written = match (found, wanted) {
                (Found::Value { text, .. }, Some((_, wanted))) if text == wanted => return Ok(()),
                (Found::Nothing | Found::AwaitingDeletion, None) => return Ok(()),
                (Found::Value { .. }, None) => outcome(self.client.delete_secret().secret_id(&name).send().await),
                (Found::AwaitingDeletion, Some(_)) => {
                    outcome(self.client.restore_secret().secret_id(&name).send().await)
                }
                (Found::Nothing, Some((version, text))) => self.create(&name, group, version, text).await,
                (Found::Value { version_id, .. }, Some((version, text))) => {
                    self.swap(&name, Some(version_id), version, text).await
                }
            };
            match written {
                Ok(()) => tracing::info!(%group, "wrote the DOCKER_INFOS secret"),
                // Most likely another writer was first. The next round tells.
                Err(error) => last_error = Some(error),
            }
        }
        Err(Error::of(&name, "written", last_error.unwrap_or_else(|| "it kept changing".into())))
    }

    async fn find(&self, name: &str) -> Result<Found, Error> {
        match self.client.get_secret_value().secret_id(name).send().await {
            Ok(reply) => Ok(Found::Value {
                version_id: reply.version_id.unwrap_or_default(),
                text: reply.secret_string.unwrap_or_default(),
            }),
            Err(error) if error.code() == Some("ResourceNotFoundException") => Ok(Found::Nothing),
            Err(error) if error.code() == Some("InvalidRequestException") => Ok(Found::AwaitingDeletion),
            Err(error) => Err(Error::of(name, "read", error)),
        }
    }

    async fn create(&self, name: &str, group: &GroupId, version: u64, text: String) -> Outcome {
        let create = self.client.create_secret().name(name).secret_string(&text);
        match create.description(format!("DOCKER_INFOS of app group {group}")).send().await {
            // A rival was first, or someone made it without a value.
            Err(error) if error.code() == Some("ResourceExistsException") => self.swap(name, None, version, text).await,
            created => outcome(created),
        }
    }

    /// Makes `text` current, unless the current version is another than `from`.
    async fn swap(&self, name: &str, from: Option<String>, version: u64, text: String) -> Outcome {
        // Repeating a token does nothing, so it must differ when a list comes back after another.
        let to = short_hash(format!("{from:?} {version} {text}"), 32);
        let put = self.client.put_secret_value().secret_id(name).client_request_token(&to).secret_string(text);
        put.version_stages(STAGED).send().await?;
        let stage = self.client.update_secret_version_stage().secret_id(name).version_stage(CURRENT);
        outcome(stage.set_remove_from_version_id(from).move_to_version_id(to).send().await)
    }
}

type Outcome = Result<(), Box<dyn std::error::Error + Send + Sync>>;

fn outcome<T>(result: Result<T, impl std::error::Error + Send + Sync + 'static>) -> Outcome {
    result.map(drop).map_err(Into::into)
}
