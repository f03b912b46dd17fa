use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;

use anyhow::{Result, ensure};
use tenantry_checks::{Context, Report, check, check_needs, read_template};
use tenantry_domain::model::inputs::Settings;

use crate::output::Output;

#[derive(clap::Args)]
pub struct Args {
    /// The template's folder, which has apps/ in it, or a repository that has tenants/default
    #[arg(default_value = ".")]
    dir: PathBuf,
    #[arg(long, value_enum, default_value_t = Format::Text)]
    format: Format,
}

#[derive(Clone, Copy, clap::ValueEnum)]
pub enum Format {
    Text,
    Json,
    Sarif,
}

pub fn run(Args { dir, format }: Args, out: Output) -> Result<()> {
    let (root, parts) = read_template(&dir)?;
    check_needs(&root, &parts).map_err(anyhow::Error::msg)?;
    let report = check(
        &parts,
        &Context { root: &root, settings: &Settings::default(), images: &BTreeMap::new(), shared: &BTreeSet::new() },
    )?;
    show(&report, format, out)
}

pub fn show(report: &Report, format: Format, out: Output) -> Result<()> {
    match format {
        Format::Text => out.show(report, Report::to_text),
        Format::Json => Output::Json.show(report, Report::to_text),
        Format::Sarif => Output::Json.show(&report.to_sarif(), ToString::to_string),
    }?;
    ensure!(!report.has_unwaived(), "the template has findings; mend each, or waive it with a reason");
    Ok(())
}
