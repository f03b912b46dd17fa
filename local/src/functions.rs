//! The Lambda functions, called in this process with the JSON that they would get on AWS.

use std::path::PathBuf;
use std::time::Instant;

use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::Value;
use tenantry_api::Api;
use tenantry_argocd_sync::ArgoCdSync;
use tenantry_cluster::Clusters;
use tenantry_dispatch::Dispatcher;
use tenantry_docker_infos_sync::DockerInfosSync;
use tenantry_git_update::GitUpdate;
use tenantry_gitops::{Git, Paths};
use tenantry_lifecycle::Lifecycle;
use tenantry_ops::Ops;
use tenantry_provision::Provision;
use tenantry_registry::Registry;
use tenantry_rollout::{Metrics, RolloutDriver};
use tenantry_router::{Bus, Router};
use tenantry_runtime::{Clock, StepError};
use tenantry_secrets::Secrets;
use tenantry_store::Store;
use tenantry_sweeper::Sweeper;

use crate::{Folder, SECRET_PREFIX, TABLE, builds, sdk_config, state_machines};

pub struct Functions {
    pub api: Api,
    pub router: Router,
    docker_infos_sync: DockerInfosSync,
    lifecycle: Lifecycle,
    provision: Provision,
    git_update: GitUpdate,
    argocd_sync: ArgoCdSync,
    rollout: RolloutDriver,
    pub sweeper: Sweeper,
}

impl Functions {
    /// They call the engines at `aws_endpoint`.
    pub fn new(
        folder: &Folder,
        aws_endpoint: &str,
        kubeconfig: Option<PathBuf>,
        clock: &Clock,
    ) -> anyhow::Result<Self> {
        let aws = &sdk_config(aws_endpoint);
        let (store, secrets) = (Store::new(aws, TABLE.to_owned()), Secrets::new(aws, SECRET_PREFIX.to_owned()));
        let git = Git::new(aws, secrets.clone(), folder.scratch(), Paths::Allowed)?;
        let (builds, clusters) = (builds::prepare(folder, aws_endpoint)?, Clusters::Kubeconfig(kubeconfig));
        let dispatcher = Dispatcher::new(aws, store.clone(), state_machines(), clock.clone());
        let ops = Ops {
            store: store.clone(),
            git: git.clone(),
            secrets: secrets.clone(),
            clusters: clusters.clone(),
            registry: Registry::File(folder.registry()),
            clock: clock.clone(),
        };
        Ok(Self {
            api: Api { ops: ops.clone(), sign_in: None, audit_retention: None },
            router: Router { dispatcher: dispatcher.clone(), bus: Bus::new(aws, "default".to_owned()), toolkit: None },
            provision: Provision { store: store.clone(), builds, clock: clock.clone() },
            docker_infos_sync: DockerInfosSync { store: store.clone(), secrets: secrets.clone() },
            lifecycle: Lifecycle { store: store.clone(), clock: clock.clone() },
            git_update: GitUpdate { store: store.clone(), git: git.clone(), clock: clock.clone() },
            argocd_sync: ArgoCdSync {
                store: store.clone(),
                git: git.clone(),
                secrets: secrets.clone(),
                clusters,
                clock: clock.clone(),
            },
            rollout: RolloutDriver { store, metrics: Metrics { secrets, aws: aws.clone() }, clock: clock.clone() },
            sweeper: Sweeper { ops, dispatcher },
        })
    }

    pub async fn invoke(&self, name: &str, event: &Value) -> Result<Value, StepError> {
        let start = Instant::now();
        let reply = match name {
            "router" => call(event, |event| self.router.handle(event)).await,
            "docker-infos-sync" => call(event, |event| self.docker_infos_sync.handle(event)).await,
            "lifecycle" => call(event, |event| self.lifecycle.handle(event)).await,
            "provision" => call(event, |event| self.provision.handle(event)).await,
            "git-update" => call(event, |event| self.git_update.handle(event)).await,
            "argocd-sync" => call(event, |event| self.argocd_sync.handle(event)).await,
            "rollout" => call(event, |event| self.rollout.handle(event)).await,
            _ => Err(std::io::Error::other(format!("there is no function {name}")).into()),
        };
        tracing::debug!(function = name, milliseconds = start.elapsed().as_millis(), "an invocation");
        reply
    }
}

async fn call<Event: DeserializeOwned, Reply: Serialize, F: Future<Output = Result<Reply, StepError>>>(
    event: &Value,
    handler: impl FnOnce(Event) -> F,
) -> Result<Value, StepError> {
    Ok(serde_json::to_value(Box::pin(handler(Event::deserialize(event)?)).await?)?)
}
