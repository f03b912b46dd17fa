use std::fs::File;
use std::path::{Path, PathBuf};

use anyhow::{Context as _, Result, ensure};
use tenantry_local::{Authorizer, DEFAULT_PORT, Folder, Options, Stack, checkout, example};
use tracing_subscriber::EnvFilter;

use super::{Context, apply};
use crate::client::{Client, Credential};
use crate::output::{Output, fields, warn};

#[derive(Default, clap::Args)]
pub struct Args {
    /// The folder that holds all state
    #[arg(long, default_value = ".tenantry")]
    pub dir: PathBuf,
    /// The API's port on 127.0.0.1. 0 picks a free one
    #[arg(long, default_value_t = DEFAULT_PORT)]
    pub port: u16,
    /// Do not load the example at the first start
    #[arg(long)]
    pub empty: bool,
    /// At the first start, load copies of this checkout of a tenants repository and of --template. Nothing is pushed upstream
    #[arg(long, value_name = "TENANTS", requires = "template", conflicts_with_all = ["empty", "kubeconfig"])]
    pub from_checkout: Option<PathBuf>,
    /// The template's folder, for --from-checkout
    #[arg(long, value_name = "DIR", requires = "from_checkout")]
    pub template: Option<PathBuf>,
    /// The kubeconfig whose contexts planes can name as their cluster. No other is read
    #[arg(long, value_name = "FILE")]
    pub kubeconfig: Option<PathBuf>,
    /// Have callers sign in with this OpenID Connect issuer, and get their roles from its `groups` claim
    #[arg(long, value_name = "URL", requires_all = ["oidc_client_id", "empty"])]
    pub oidc_issuer: Option<String>,
    /// The public client that they sign in with
    #[arg(long, value_name = "ID", requires = "oidc_issuer")]
    pub oidc_client_id: Option<String>,
    /// For working on the console: serve this build of it
    #[arg(long, value_name = "FILE", hide = true)]
    pub console: Option<PathBuf>,
}

pub async fn run(args: Args, out: Output) -> Result<()> {
    let (folder, mut stack) = start(&args).await?;
    out.show(&stack.endpoints, |endpoints| {
        let places = fields([
            ("Console", format!("{}/console/", endpoints.api)),
            ("State", folder.path().display().to_string()),
            ("Log", folder.log().display().to_string()),
            ("AWS endpoint", format!("{} (table {})", endpoints.aws, endpoints.table)),
        ]);
        format!("Tenantry is listening on {}\n\n{places}\n\nPress Ctrl-C to stop.", endpoints.api)
    })?;
    // Stopping needs no clean-up: the next start recovers from any point.
    tokio::select! {
        signal = tokio::signal::ctrl_c() => std::process::exit(signal.map_or(1, |()| 0)),
        error = stack.failure() => Err(error),
    }
}

pub async fn start(args: &Args) -> Result<(Folder, Stack)> {
    let find = |path: &PathBuf| {
        File::open(path)
            .and_then(|_| std::path::absolute(path))
            .with_context(|| format!("cannot read --kubeconfig {}", path.display()))
    };
    let kubeconfig = args.kubeconfig.as_ref().map(find).transpose()?;
    let authorizer = match args.oidc_issuer.as_ref().zip(args.oidc_client_id.as_ref()) {
        Some((issuer, client_id)) => Some(Authorizer::discover(issuer, client_id).await.context("--oidc-issuer")?),
        None => None,
    };
    let folder = Folder::lock(&args.dir)?;
    let records = match args.from_checkout.as_ref().zip(args.template.as_ref()) {
        Some((tenants, template)) => copy_checkout(&folder, tenants, template)?,
        None => (folder.is_new() && !args.empty).then(|| example::install(&folder)).transpose()?,
    };
    let log = File::options().create(true).append(true).open(folder.log())?;
    let filter = EnvFilter::try_from_env("TENANTRY_LOG").unwrap_or_else(|_| "warn,tenantry=info".into());
    tracing_subscriber::fmt().with_ansi(false).with_env_filter(filter).with_writer(log).init();

    let stack =
        Stack::start(&folder, Options { port: args.port, kubeconfig, authorizer, console: args.console.clone() })
            .await?;
    if let Some(records) = records {
        let context = Context { api: Client::new(&stack.endpoints.api, Credential::None)?, out: Output::Quiet };
        let args = apply::Args { files: vec![records.clone()], wait: true, dry_run: false };
        apply::run(&context, args).await.with_context(|| format!("cannot load {}", records.display()))?;
    }
    folder.announce(&stack.endpoints)?;
    Ok((folder, stack))
}

/// Returns the records to apply, unless an earlier start has applied them.
fn copy_checkout(folder: &Folder, tenants: &Path, template: &Path) -> Result<Option<PathBuf>> {
    let (records, place) = (checkout::records(folder), folder.path().display());
    if !folder.is_new() {
        ensure!(records.exists(), "{place} holds the state of another `tenantry dev`; choose a new --dir");
        warn([format!("{place} has its copies from an earlier start; choose a new --dir to copy again")]);
        return Ok(None);
    }
    warn(checkout::install(folder, tenants, template)?);
    eprintln!("Copied the last commit to {place}. `tenantry adopt` takes its tenants in.");
    Ok(Some(records))
}
