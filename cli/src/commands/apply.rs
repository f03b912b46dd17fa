use std::path::PathBuf;

use anyhow::{Result, bail};
use reqwest::{Method, StatusCode};
use serde::Serialize;
use serde_json::{Value, json};

use tenantry_api::model::Trouble;

use super::{Context, changes, settled};
use crate::client::{Client, Refusal, Reply, is_refusal};
use crate::output::{Output, explain, warn};
use crate::records::{self, Kind, Record};

const CREATED: &str = "created";

#[derive(clap::Args)]
pub struct Args {
    /// A YAML or JSON file, or - for standard input. Can be repeated
    #[arg(short = 'f', long = "file", value_name = "FILE", required = true)]
    pub files: Vec<PathBuf>,
    /// Wait for the planes and tenants in the files, and exit 1 unless all succeed
    #[arg(long)]
    pub wait: bool,
    /// Only show what would change
    #[arg(long, conflicts_with = "wait")]
    pub dry_run: bool,
}

#[derive(Serialize)]
struct Applied<'a> {
    kind: Kind,
    id: &'a str,
    result: &'static str,
    changes: Vec<String>,
}

pub async fn run(Context { api, out }: &Context, args: Args) -> Result<()> {
    let records = records::read_all(&args.files)?;
    let mut applied: Vec<Applied<'_>> = Vec::new();
    let mut refusal = None;
    for (record, is_stand_in) in in_saving_order(api, &records).await? {
        let stand_in = is_stand_in.then(|| record.without_strategy());
        let lacks_new = |error: &anyhow::Error| {
            args.dry_run
                && error.is::<Refusal>()
                && applied.iter().any(|it| it.result == CREATED && record.names(it.id))
        };
        let saved = match save(api, stand_in.as_ref().unwrap_or(record), args.dry_run, *out).await {
            // It cannot be tried before the record that it names exists.
            Err(error) if lacks_new(&error) => {
                Ok((if read(api, record).await?.is_some() { "changed" } else { CREATED }, Vec::new()))
            }
            saved => saved,
        };
        match saved {
            Ok(_) if is_stand_in && !args.dry_run => {}
            Ok(_) if applied.iter().any(|it| (it.kind, it.id) == (record.kind, &record.id)) => {}
            Ok((result, changes)) => {
                let tense = if args.dry_run && result != "unchanged" { "would be " } else { "" };
                let lines = String::from_iter(changes.iter().map(|change| format!("\n  {change}")));
                out.say(format!("{:?} {} {tense}{result}{lines}", record.kind, record.id))?;
                applied.push(Applied { kind: record.kind, id: &record.id, result, changes });
            }
            Err(error) => {
                refusal = Some(error.context(format!("{:?} {}", record.kind, record.id)));
                break;
            }
        }
    }
    if *out == Output::Json {
        out.show(&json!({ "items": applied }), Value::to_string)?;
    }
    refusal.map_or(Ok(()), Err)?;

    let mut failures = Vec::new();
    for record in records.iter().filter(|record| args.wait && matches!(record.kind, Kind::AppPlane | Kind::Tenant)) {
        let trouble: Trouble = settled(api, [record.kind.collection(), &record.id]).await?;
        failures.extend(trouble.error.is_some().then(|| format!("{} failed: {}", record.id, explain(&trouble))));
    }
    if !failures.is_empty() {
        bail!(failures.join("\n"));
    }
    Ok(())
}

/// A group's waves can name only planes that exist, and a plane needs its group. Such a group is saved after the
/// planes. If it is new, a stand-in without the strategy, marked `true` here, goes before them.
/// A group comes after the one that it is promoted from.
async fn in_saving_order<'a>(api: &Client, records: &'a [Record]) -> Result<Vec<(&'a Record, bool)>> {
    let (planes, mut steps) = (Vec::from_iter(records.iter().filter(|it| it.kind == Kind::AppPlane)), Vec::new());
    for record in records {
        let mut awaits_plane = false;
        for plane in planes.iter().filter(|plane| record.names_in_wave(&plane.id)) {
            awaits_plane |= read(api, plane).await?.is_none_or(|reply| reply.body["status"] == "DELETED");
        }
        if awaits_plane && read(api, record).await?.is_none() {
            steps.push(((record.kind, false), record, true));
        }
        steps.push((if awaits_plane { (Kind::AppPlane, true) } else { (record.kind, false) }, record, false));
    }
    let source_of =
        |group: &&'a Record| records.iter().find(|it| it.kind == Kind::AppGroup && group.body["promote_from"] == it.id);
    let depth = |record: &'a Record| std::iter::successors(Some(record), source_of).take(records.len()).count();
    steps.sort_by_cached_key(|(place, record, _)| (*place, depth(record)));
    Ok(steps.into_iter().map(|(_, record, is_stand_in)| (record, is_stand_in)).collect())
}

async fn read(api: &Client, record: &Record) -> Result<Option<Reply<Value>>> {
    match api.send(api.request(Method::GET, &[record.kind.collection(), &record.id])).await {
        Err(error) if is_refusal(&error, StatusCode::NOT_FOUND) => Ok(None),
        reply => reply.map(Some),
    }
}

async fn save(api: &Client, record: &Record, dry_run: bool, out: Output) -> Result<(&'static str, Vec<String>)> {
    let before = read(api, record).await?;
    let query = [("dry_run", dry_run.then_some(true)), ("from_file", (record.kind == Kind::AppGroup).then_some(true))];
    let request = api.request(Method::PUT, &[record.kind.collection(), &record.id]).query(&query);
    let reply: Reply<Value> = api.send(request.json(&record.body)).await?;
    let warnings = reply.body["warnings"].as_array().into_iter().flatten().filter_map(Value::as_str);
    warn(warnings.filter(|_| out != Output::Quiet).map(|warning| format!("{}: {warning}", record.id)));
    let Some(before) = before.filter(|_| reply.status != StatusCode::CREATED) else { return Ok((CREATED, Vec::new())) };
    let changes = changes::between(record.kind, &before.body, &reply.body);
    Ok((if before.etag == reply.etag && changes.is_empty() { "unchanged" } else { "changed" }, changes))
}
