pub mod access;
pub mod adopt;
pub mod apply;
pub mod backup;
mod changes;
pub mod check;
pub mod demo;
pub mod deploy;
pub mod dev;
pub mod diagnose;
pub mod doctor;
pub mod drift;
mod exception;
pub mod export;
pub mod fleet;
pub mod group;
mod history;
pub mod init;
pub mod login;
mod losses;
mod offboard;
pub mod pipeline;
pub mod plan;
pub mod plane;
mod quotas;
pub mod reference;
mod removing;
pub mod rollout;
pub mod sites;
pub mod tenant;
mod tenant_fields;
mod tenant_list;

use crate::client::Client;
use crate::output::Output;

pub struct Context {
    pub api: Client,
    pub out: Output,
}

/// A tenant or a plane, once it has no work waiting or running.
async fn settled<T: serde::de::DeserializeOwned>(api: &Client, path: [&str; 2]) -> anyhow::Result<T> {
    let is_over = |body: &serde_json::Value| body["status"] != "READY" && body["status"] != "IN_PROGRESS";
    Ok(serde_json::from_value(api.watch(&path, is_over).await?)?)
}
