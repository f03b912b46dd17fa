use std::path::PathBuf;

use anyhow::Result;
use tenantry_api::model::schema_of_records;
use tenantry_domain::model::git::RepoPath;
use tenantry_local::init::{Options, RECORDS, init};

use crate::output::{Output, warn};

#[derive(clap::Args)]
pub struct Args {
    /// A folder of manifests, a chart or a kustomization, or a folder that holds several
    #[arg(default_value = ".")]
    sources: Vec<PathBuf>,
    /// The folder to make
    #[arg(long, short, default_value = "tenantry")]
    out: PathBuf,
    /// What the names of your own repositories start with, without the host, such as saas/dev/
    #[arg(long)]
    prefix: Option<String>,
    /// Where Argo CD starts in an app, such as overlays/prod
    #[arg(long)]
    path: Option<RepoPath>,
}

pub fn run(Args { sources, out, prefix, path }: Args, output: Output) -> Result<()> {
    let (notes, report) = init(&Options { sources, out: out.clone(), prefix, path }, &schema_of_records())?;
    warn(&notes);
    let (template, records) = (out.join("template"), out.join(RECORDS));
    let made = serde_json::json!({ "template": template, "records": records, "notes": notes, "check": report });
    output.show(&made, |_| {
        let (out, template, records) = (out.display(), template.display(), records.display());
        let advice = match report.findings.len() {
            0 => String::new(),
            count => format!(" `tenantry check {template}` has {count} findings."),
        };
        format!(
            "Made the template repository {template}, and {records}.{advice}\n\
             Try them with `tenantry dev --empty --dir {out}`, and then `tenantry apply -f {records}`."
        )
    })
}
