//! Local mode: the same handlers, state machines and AWS SDK as on AWS, against engines in this process.

mod authorizer;
mod builds;
pub mod checkout;
mod engines;
pub mod example;
mod folder;
mod functions;
mod guard;
pub mod init;
mod seed;
mod triggers;

use std::net::Ipv4Addr;
use std::path::PathBuf;
use std::sync::Arc;

use anyhow::{Context, Result};
pub use authorizer::Authorizer;
use axum::Extension;
pub use engines::{Engines, Stream, TABLE, sdk_config, state_machines};
pub use folder::Folder;
pub use functions::Functions;
use serde::{Deserialize, Serialize};
use tenantry_api::Api;
use tenantry_console::Console;
use tenantry_domain::access::Identity;
use tenantry_runtime::Clock;
use tokio::net::TcpListener;
use tokio::task::JoinSet;

pub const DEFAULT_PORT: u16 = 7878;
const SECRET_PREFIX: &str = "tenantry";
const ADMINISTRATOR: &str = "local-admin";

/// Where a running stack can be reached.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Endpoints {
    pub api: String,
    /// DynamoDB, Step Functions and Secrets Manager, for any AWS SDK with any keys.
    pub aws: String,
    pub table: String,
}

pub struct Options {
    /// 0 picks a free one.
    pub port: u16,
    pub kubeconfig: Option<PathBuf>,
    /// Without one, every caller is the administrator.
    pub authorizer: Option<Authorizer>,
    /// A page to serve instead of the embedded console.
    pub console: Option<PathBuf>,
}

/// Runs until it is dropped.
pub struct Stack {
    pub endpoints: Endpoints,
    tasks: JoinSet<Result<()>>,
    _engines: Engines,
}

impl Stack {
    pub async fn start(folder: &Folder, Options { port, kubeconfig, authorizer, console }: Options) -> Result<Self> {
        let api_listener = TcpListener::bind((Ipv4Addr::LOCALHOST, port)).await;
        let api_listener =
            api_listener.with_context(|| format!("cannot listen on port {port}; choose another with --port"))?;
        let aws_listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).await?;
        let endpoints = Endpoints {
            api: format!("http://{}", api_listener.local_addr()?),
            aws: format!("http://{}", aws_listener.local_addr()?),
            table: TABLE.to_owned(),
        };

        let functions = Arc::new(Functions::new(folder, &endpoints.aws, kubeconfig, &Clock::default())?);
        let engines = Engines::start(folder, functions.clone())?;
        let (stream, mut tasks) = (Stream::open(folder)?, JoinSet::new());
        tasks.spawn(guard::serve(aws_listener, engines.router()));
        engines::create_state_machines(&sdk_config(&endpoints.aws)).await?;

        // The folder's lock shows that whoever held a lease is dead. This must come before any new lease is taken.
        triggers::sweep(&functions, jiff::Timestamp::MAX).await;
        tasks.spawn(triggers::deliver_stream(stream, functions.clone()));
        tasks.spawn(triggers::sweep_on_schedule(functions.clone(), folder.secrets(), folder.registry()));

        let (sign_in, sign_in_origins) = authorizer.as_ref().map(|it| (it.sign_in.clone(), it.origins.clone())).unzip();
        let api = Api { sign_in, ..functions.api.clone() };
        let administrator = Identity { name: ADMINISTRATOR.to_owned(), is_administrator: true, ..Identity::default() };
        let api = match authorizer {
            Some(authorizer) => authorizer.in_front_of(api.router()),
            None => api.router().layer(Extension(administrator)),
        };
        let console = Console { sign_in_origins: sign_in_origins.unwrap_or_default(), file: console };
        tasks.spawn(guard::serve(api_listener, api.merge(console.router())));
        Ok(Self { endpoints, tasks, _engines: engines })
    }

    /// Returns only when a part of the stack has stopped, with the cause.
    pub async fn failure(&mut self) -> anyhow::Error {
        match self.tasks.join_next().await {
            Some(Ok(Err(error))) => error,
            Some(Err(panic)) => panic.into(),
            _ => anyhow::anyhow!("a part of local mode stopped"),
        }
    }
}
