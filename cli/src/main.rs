//! `tenantry`: the command line. Apart from `dev`, `demo`, `check`, `release`, `site` and `doctor --quotas`, it only calls the HTTP API.

mod client;
mod commands;
mod output;
mod records;
mod session;

use std::io::ErrorKind;
use std::process::ExitCode;

use anyhow::Result;
use clap::{CommandFactory, Parser, Subcommand};
use client::{Client, Credential, Overrides};
use commands::{
    Context, access, adopt, apply, backup, check, demo, deploy, dev, diagnose, doctor, drift, export, fleet, group,
    init, login, pipeline, plan, plane, reference, rollout, sites, tenant,
};
use output::Output;
use tenantry_api::model::{schema_of_declaration, schema_of_records};

/// Give each customer a namespace from Git, and change them all at once.
#[derive(Parser)]
#[command(name = "tenantry", version)]
struct Cli {
    /// The API's address
    #[arg(long, global = true, env = "TENANTRY_URL", default_value_t = format!("http://127.0.0.1:{}", tenantry_local::DEFAULT_PORT))]
    url: String,
    /// An access token, for CI. Without one, the session from `login` is used
    #[arg(long, global = true, env = "TENANTRY_TOKEN", hide_env_values = true)]
    token: Option<String>,
    /// Print JSON instead of tables
    #[arg(long, global = true)]
    json: bool,
    /// Make the change although its group is frozen. The audit log shows that
    #[arg(long, global = true)]
    ignore_freeze: bool,
    /// Give a group a tag that its promote_from has not released. The audit log shows the reason
    #[arg(long, global = true, value_name = "REASON")]
    hotfix: Option<String>,
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    /// Turn an app off in the example and show the commit, in a temporary local mode
    Demo(demo::Args),
    /// Run the whole system on this machine, with no AWS account
    Dev(dev::Args),
    /// Make a template repository and an `apply` file from manifests, a chart or a kustomization
    Init(init::Args),
    /// Print a JSON Schema, for editors
    Schema { of: Schema },
    /// Check a template offline for what breaks or restarts apps, and exit 1 on a finding
    Check(check::Args),
    /// Save the roles, image settings, groups, planes and tenants in YAML or JSON files
    Apply(apply::Args),
    /// Print what `apply` reads: the roles, image settings, groups, planes and tenants
    Export {
        /// Print a backup for `restore` instead, with pins, exceptions, history and what is applied
        #[arg(long)]
        all: bool,
    },
    /// Fill an empty installation from a backup. No commit is made, and no build starts
    Restore(backup::RestoreArgs),
    /// Try each link of the installation with the role that uses it, or the account's quotas, and exit 1 if any fails
    Doctor(doctor::Args),
    /// Show app groups, and change their apps
    #[command(subcommand)]
    Group(group::Command),
    /// Show what propagating a group would do to each tenant
    Plan(plan::PlanArgs),
    /// Carry a group's present version to all its tenants
    Propagate(plan::PropagateArgs),
    /// Ship tags on top of what a group has released. Deployments queue, and drafts stay behind
    Deploy(deploy::DeployArgs),
    /// Deploy the tags and the template commit that another group has released
    Promote(deploy::PromoteArgs),
    /// Show what each group has released, and what waits
    Pipeline,
    /// List a group's deployments, and withdraw one that waits
    #[command(subcommand)]
    Deployment(pipeline::Command),
    /// Propagate, and bring running apps to the group's template and vars. Hand edits are kept
    Upgrade(plan::UpgradeArgs),
    /// Compare the table, the secret, Git and the cluster, and exit 1 if they differ
    Drift(drift::Args),
    /// Take in tenants whose folders people made. No commit is made
    Adopt(adopt::Args),
    /// Undo a group's newest rollout, or one app's last change. Later hand edits are kept
    Rollback(rollout::RollbackArgs),
    /// Show the tenants by their apps
    Fleet(fleet::Args),
    /// Show and steer rollouts
    #[command(subcommand)]
    Rollout(rollout::Command),
    /// Show, attach, check, delete and retry planes
    #[command(subcommand)]
    Plane(plane::Command),
    /// Show, onboard, offboard, pin and roll back tenants
    #[command(subcommand)]
    Tenant(tenant::Command),
    /// Show one timeline for a tenant, from its requests to its pods, and what is wrong
    Diagnose(diagnose::Args),
    /// In a checkout of charts: cut release lines, and carry fixes to them
    Release(sites::InCheckout<sites::ReleaseCommand>),
    /// In a checkout of charts: look after the branches of sites that stay on one version
    Site(sites::InCheckout<sites::SiteCommand>),
    /// Sign in through the browser
    Login(login::Args),
    /// End the session that `login` began, here and at the issuer
    Logout(login::LogoutArgs),
    /// Show who you are, and what you may do
    Whoami,
    /// Show and delete roles
    #[command(subcommand)]
    Role(access::RoleCommand),
    /// List the latest writes to the API
    Audit(access::AuditArgs),
    /// Print a completion script for a shell
    Completions { shell: clap_complete::Shell },
    /// Print every command and option, as Markdown
    Reference,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Schema {
    /// The files that `apply` reads
    Apply,
    /// An app's tenantry.yaml
    App,
}

/// With the system's allocator, local mode spends a third of a large rollout there.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

#[tokio::main]
async fn main() -> ExitCode {
    match run(Cli::parse()).await {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            // A reader such as `head` that has seen enough needs no message.
            if error.downcast_ref::<std::io::Error>().is_none_or(|error| error.kind() != ErrorKind::BrokenPipe) {
                eprintln!("error: {}", output::printable(&format!("{error:#}")));
            }
            ExitCode::FAILURE
        }
    }
}

async fn run(Cli { url, token, json, ignore_freeze, hotfix, command }: Cli) -> Result<()> {
    let out = if json { Output::Json } else { Output::Text };
    let credential = token
        .filter(|token| !token.is_empty())
        .map_or(Credential::Session, |token| Credential::Token(token.trim().to_owned()));
    let context =
        || anyhow::Ok(Context { api: Client::new(&url, credential)?.with(Overrides { ignore_freeze, hotfix }), out });
    match command {
        Command::Demo(args) => demo::run(args, out).await,
        Command::Dev(args) => dev::run(args, out).await,
        Command::Init(args) => init::run(args, out),
        Command::Schema { of: Schema::Apply } => Output::Text.say(format!("{:#}", schema_of_records())),
        Command::Schema { of: Schema::App } => Output::Text.say(format!("{:#}", schema_of_declaration())),
        Command::Check(args) => check::run(args, out),
        Command::Apply(args) => apply::run(&context()?, args).await,
        Command::Group(command) => group::run(&context()?, command).await,
        Command::Plan(args) => plan::plan(&context()?, args).await,
        Command::Propagate(args) => plan::propagate(&context()?, args).await,
        Command::Deploy(args) => deploy::deploy(&context()?, args).await,
        Command::Promote(args) => deploy::promote(&context()?, args).await,
        Command::Pipeline => pipeline::show(&context()?).await,
        Command::Deployment(command) => pipeline::run(&context()?, command).await,
        Command::Upgrade(args) => plan::upgrade(&context()?, args).await,
        Command::Drift(args) => drift::run(&context()?, args).await,
        Command::Adopt(args) => adopt::run(&context()?, args).await,
        Command::Export { all: false } => export::run(&context()?).await,
        Command::Export { all: true } => backup::export(&context()?).await,
        Command::Restore(args) => backup::restore(&context()?, args).await,
        Command::Doctor(args) => doctor::run(&context()?, args).await,
        Command::Rollback(args) => rollout::roll_back(&context()?, args).await,
        Command::Fleet(args) => fleet::run(&context()?, args).await,
        Command::Rollout(command) => rollout::run(&context()?, command).await,
        Command::Plane(command) => plane::run(&context()?, command).await,
        Command::Tenant(command) => tenant::run(&context()?, command).await,
        Command::Diagnose(args) => diagnose::run(&context()?, args).await,
        Command::Release(args) => sites::release(args, out),
        Command::Site(args) => sites::site(args, out),
        Command::Login(args) => login::run(&context()?, args).await,
        Command::Logout(args) => login::log_out(&context()?, args).await,
        Command::Whoami => access::whoami(&context()?).await,
        Command::Role(command) => access::role(&context()?, command).await,
        Command::Audit(args) => access::audit(&context()?, args).await,
        Command::Reference => Output::Text.say(reference::page(Cli::command())),
        Command::Completions { shell } => {
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut Cli::command(), "tenantry", &mut script);
            Output::Text.say(String::from_utf8_lossy(&script))
        }
    }
}
