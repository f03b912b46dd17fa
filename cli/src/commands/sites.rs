//! `release` and `site`, which work in a checkout and need no control plane.

use std::path::PathBuf;

use anyhow::{Result, ensure};
use tenantry_domain::join;
use tenantry_domain::release::ReleaseTag;
use tenantry_sites::{Backport, Checked, Checkout, EnvChoice, Export, Mode, Outcome, SiteStatus, Target};

use crate::output::{Output, bullets, maybe, warn};

#[derive(clap::Args)]
pub struct InCheckout<C: clap::Subcommand> {
    /// The checkout
    #[arg(short = 'C', long = "repo", value_name = "DIR", default_value = ".", global = true)]
    folder: PathBuf,
    #[command(subcommand)]
    command: C,
}

#[derive(clap::Args)]
pub struct Changing {
    /// Show what would happen, and change nothing
    #[arg(long)]
    dry_run: bool,
    /// Push the new branch and tags, all or none
    #[arg(long)]
    push: bool,
}

#[derive(clap::Subcommand)]
pub enum ReleaseCommand {
    /// Tag main as a new line, with its notes in releases/
    Cut {
        /// Such as v1.4.0
        tag: ReleaseTag,
        #[command(flatten)]
        changing: Changing,
    },
    /// Give each line that has a site a new fix tag with a commit of main
    Backport {
        commit: String,
        /// Only this line
        #[arg(long, value_name = "TAG")]
        line: Option<ReleaseTag>,
        /// A commit on that line's latest tag in which you have resolved the conflict
        #[arg(long, value_name = "COMMIT", requires = "line")]
        resolved: Option<String>,
        #[command(flatten)]
        changing: Changing,
    },
}

#[derive(clap::Subcommand)]
pub enum SiteCommand {
    /// Make a target's branch from a tag, with only its own envs
    Onboard {
        /// A name for project/NAME, or internal/NAME
        target: Target,
        /// The release that it starts on
        #[arg(long, value_name = "TAG")]
        base: ReleaseTag,
        /// An env in every layer, or in one. Can be repeated
        #[arg(long = "env", value_name = "[LAYER=]ENV", required = true, value_delimiter = ',')]
        envs: Vec<EnvChoice>,
        #[command(flatten)]
        changing: Changing,
    },
    /// Merge a tag into a site, prune again, and show how its manifests change
    Upgrade {
        #[arg(required_unless_present = "stopped")]
        target: Option<Target>,
        #[arg(required_unless_present = "stopped")]
        tag: Option<ReleaseTag>,
        /// Make the branch the tag plus one commit. A deploy tag must hold it as it is
        #[arg(long, conflicts_with = "stopped")]
        rebase: bool,
        /// Finish an upgrade whose conflicts you have resolved
        #[arg(long = "continue", group = "stopped")]
        goes_on: bool,
        /// Give up an upgrade that has stopped at a conflict
        #[arg(long, group = "stopped", conflicts_with = "push")]
        abort: bool,
        #[command(flatten)]
        changing: Changing,
    },
    /// Render a site's envs, and exit 1 on an error, a foreign env, a plain-text secret or an edited chart
    Check {
        /// By default, the site that is checked out
        target: Option<Target>,
    },
    /// Tag a site as shipped, and write a Git bundle with its checksum
    Export {
        target: Target,
        /// By default .git/tenantry-exports
        #[arg(long, value_name = "DIR")]
        out: Option<PathBuf>,
        /// Bundle all of the branch's history, which holds the envs of other targets
        #[arg(long)]
        with_history: bool,
        #[command(flatten)]
        changing: Changing,
    },
    /// Show each target's line, last shipment and overlay, and the fixes that it waits for
    Status { target: Option<Target> },
}

impl Changing {
    fn run(self, out: Output, change: impl FnOnce(Mode) -> Result<Outcome>) -> Result<()> {
        let mode = match self {
            Self { dry_run: true, .. } => Mode::DryRun,
            Self { push: true, .. } => Mode::Push,
            _ => Mode::Local,
        };
        let outcome = change(mode)?;
        out.show(&outcome, |outcome| describe(outcome, mode))?;
        warn(&outcome.warnings);
        Ok(())
    }
}

pub fn release(InCheckout { folder, command }: InCheckout<ReleaseCommand>, out: Output) -> Result<()> {
    let checkout = Checkout::open(&folder)?;
    match command {
        ReleaseCommand::Cut { tag, changing } => changing.run(out, |mode| checkout.cut(tag, mode)),
        ReleaseCommand::Backport { commit, line, resolved, changing } => {
            changing.run(out, |mode| checkout.backport(&Backport { commit, line, resolved }, mode))
        }
    }
}

pub fn site(InCheckout { folder, command }: InCheckout<SiteCommand>, out: Output) -> Result<()> {
    let checkout = Checkout::open(&folder)?;
    match command {
        SiteCommand::Onboard { target, base, envs, changing } => {
            changing.run(out, |mode| checkout.onboard(&target, base, &envs, mode))
        }
        SiteCommand::Upgrade { target, tag, rebase, goes_on, abort, changing } => {
            changing.run(out, |mode| match target.as_ref().zip(tag) {
                Some((target, tag)) if !goes_on && !abort => checkout.upgrade(target, tag, rebase, mode),
                _ if abort => checkout.abort_upgrade(target.as_ref(), mode),
                _ => checkout.continue_upgrade(target.as_ref(), mode),
            })
        }
        SiteCommand::Export { target, out: folder, with_history, changing } => {
            changing.run(out, |mode| checkout.export(&target, &Export { folder, with_history }, mode))
        }
        SiteCommand::Check { target } => {
            let checked = checkout.check(target)?;
            out.show(&checked, |Checked { target, base, envs, problems }| {
                let passed = || format!("{target} passes at {base}. Rendered: {}.", join(envs));
                bullets("Problems", problems.iter().map(ToString::to_string)).unwrap_or_else(passed)
            })?;
            ensure!(checked.problems.is_empty(), "{} does not pass", checked.target);
            Ok(())
        }
        SiteCommand::Status { target } => out.list(
            &checkout.status(target.as_ref())?,
            ["BRANCH", "LINE", "AT", "SHIPPED", "OVERLAY", "WAITS FOR"],
            status_row,
        ),
    }
}

fn describe(outcome: &Outcome, mode: Mode) -> String {
    let tags = outcome.tags.iter().map(|tag| format!("tag {} at {:.7}", tag.name, tag.commit));
    let branch = outcome.branch.iter().map(|branch| format!("branch {} at {:.7}", branch.name, branch.to));
    let made = tags.chain(branch).chain(outcome.files.iter().map(|file| file.display().to_string()));
    let (title, refs) =
        (if mode == Mode::DryRun { "It would make" } else { "Made" }, outcome.push_arguments().join(" "));
    let last = match mode {
        Mode::DryRun => Some("Nothing was changed.".to_owned()),
        _ if refs.is_empty() => None,
        Mode::Local => Some(format!("Nothing was pushed. To do so: git push --atomic origin {refs}")),
        Mode::Push => Some("Pushed.".to_owned()),
    };
    let sections = [Some(outcome.diff.clone()), Some(outcome.notes.join("\n")), bullets(title, made), last];
    sections.iter().flatten().map(|it| it.trim_end()).filter(|it| !it.is_empty()).collect::<Vec<_>>().join("\n\n")
}

fn status_row(site: &SiteStatus) -> [String; 6] {
    let shipped = match &site.last_shipment {
        None => "never".to_owned(),
        Some(tag) if site.has_unshipped_changes => format!("{tag}\nchanged since"),
        Some(tag) => tag.clone(),
    };
    let edits = site.edited_charts.iter().map(|path| format!("\nedited: {path}")).collect::<String>();
    let overlay = format!("{} ({} files){edits}", join(&site.envs), site.overlay.len());
    let fixes = site.waits_for.iter().map(|fix| format!("\n{fix}")).collect::<String>();
    [site.branch.clone(), maybe(site.line), maybe(site.base), shipped, overlay, maybe(site.newer_fix) + &fixes]
}
