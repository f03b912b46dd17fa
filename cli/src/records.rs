//! The files that `apply` reads: YAML or JSON documents, each a record or a list of records.

use std::io::Read;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail};
use serde::Serialize;
use serde_json::Value;
use tenantry_domain::model::ids::{GroupId, ImageName, PlaneId, RoleId, TenantId};
use tenantry_domain::model::limits::YAML_DEPTH;

/// Holds the export of 10,000 tenants, and bounds what aliases can expand to.
const MOST_NODES: usize = 250_000;

/// In the order that they must be saved in.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize)]
pub enum Kind {
    Role,
    ImageSetting,
    AppGroup,
    AppPlane,
    Tenant,
}

impl Kind {
    pub fn collection(self) -> &'static str {
        match self {
            Self::Role => "roles",
            Self::ImageSetting => "image-settings",
            Self::AppGroup => "app-groups",
            Self::AppPlane => "app-planes",
            Self::Tenant => "tenants",
        }
    }
}

pub struct Record {
    pub kind: Kind,
    pub id: String,
    /// The body of its `PUT`.
    pub body: Value,
}

impl Record {
    pub fn names_in_wave(&self, plane: &str) -> bool {
        let waves = self.body["strategy"]["waves"].as_array().into_iter().flatten();
        waves.filter_map(|wave| wave["planes"].as_array()).flatten().any(|name| name == plane)
    }

    /// Whether it refers to a group or a plane with this id.
    pub fn names(&self, id: &str) -> bool {
        ["app_group", "app_plane", "promote_from"].iter().any(|field| self.body[field] == id) || self.names_in_wave(id)
    }

    pub fn without_strategy(&self) -> Self {
        let mut body = self.body.clone();
        body["strategy"] = Value::Null;
        Self { kind: self.kind, id: self.id.clone(), body }
    }
}

/// Reads all files before anything is saved, so that a broken one changes nothing.
pub fn read_all(paths: &[PathBuf]) -> Result<Vec<Record>> {
    let mut records = Vec::new();
    for path in paths {
        records.extend(read(path).with_context(|| path.display().to_string())?);
    }
    records.sort_by(|a, b| (a.kind, &a.id).cmp(&(b.kind, &b.id)));
    if let Some([first, _]) = records.array_windows().find(|[a, b]| (a.kind, &a.id) == (b.kind, &b.id)) {
        bail!("{:?} {} is given twice; keep one", first.kind, first.id);
    }
    Ok(records)
}

/// A file, or for `-` standard input.
pub fn read_text(path: &Path) -> Result<String> {
    let mut bytes = Vec::new();
    if path == Path::new("-") {
        std::io::stdin().read_to_end(&mut bytes)
    } else {
        std::fs::File::open(path)?.read_to_end(&mut bytes)
    }?;
    decode(&bytes)
}

fn read(path: &Path) -> Result<Vec<Record>> {
    let text = read_text(path)?;
    if text.starts_with("{\"Items\":") {
        bail!("it is a backup; give it to `tenantry restore`");
    }
    let options = serde_saphyr::options! {
        // Otherwise the tenant `no` and the country `NO` would turn into false.
        strict_booleans: true,
        leading_zero_numbers_as_strings: true,
        budget: serde_saphyr::budget! {
            max_depth: YAML_DEPTH, max_documents: 100_000, max_nodes: MOST_NODES, enforce_alias_anchor_ratio: false
        },
    };
    let documents: Vec<Value> = match serde_saphyr::from_str_multiple_with_options(&text, options) {
        Err(error) if ["budget", "limit exceeded"].iter().any(|it| error.to_string().contains(it)) => {
            let line = error.location().map(|at| format!("line {}: ", at.line())).unwrap_or_default();
            bail!(
                "{line}it is over the limit of {YAML_DEPTH} levels, or of {MOST_NODES} values with its aliases expanded"
            )
        }
        documents => documents?,
    };
    let folder = std::path::absolute(path)?.parent().map(Path::to_owned).unwrap_or_default();
    let items = documents.into_iter().flat_map(|document| match document {
        Value::Array(items) => items,
        Value::Null => Vec::new(),
        record => vec![record],
    });
    let parse = |(index, item)| record(item, &folder).with_context(|| format!("record {}", index + 1));
    let records: Vec<Record> = items.enumerate().map(parse).collect::<Result<_>>()?;
    if records.is_empty() {
        bail!("there is no record in it");
    }
    Ok(records)
}

/// UTF-8, or the UTF-16 that PowerShell's `>` writes.
fn decode(bytes: &[u8]) -> Result<String> {
    let utf16 = |rest: &[u8], unit: fn([u8; 2]) -> u16| {
        String::from_utf16(&rest.as_chunks().0.iter().copied().map(unit).collect::<Vec<_>>()).ok()
    };
    let text = match bytes {
        [0xFF, 0xFE, rest @ ..] => utf16(rest, u16::from_le_bytes),
        [0xFE, 0xFF, rest @ ..] => utf16(rest, u16::from_be_bytes),
        [0xEF, 0xBB, 0xBF, rest @ ..] | rest => String::from_utf8(rest.to_vec()).ok(),
    };
    text.context("it is not UTF-8 text; save it as UTF-8")
}

fn record(item: Value, folder: &Path) -> Result<Record> {
    let Value::Object(mut fields) = item else { bail!("it must be a map with `kind` and `id`") };
    let spelled = fields.remove("kind").and_then(|kind| Some(kind.as_str()?.replace(['-', '_'], "").to_lowercase()));
    let kind = match spelled.as_deref() {
        Some("role") => Kind::Role,
        Some("imagesetting") => Kind::ImageSetting,
        Some("appgroup" | "group") => Kind::AppGroup,
        Some("appplane" | "plane") => Kind::AppPlane,
        Some("tenant") => Kind::Tenant,
        _ => bail!("kind: set it to Role, ImageSetting, AppGroup, AppPlane or Tenant"),
    };
    let Some(Value::String(id)) = fields.remove("id").or_else(|| fields.remove("name")) else {
        bail!("id: give the {kind:?} an id, as text");
    };
    match kind {
        Kind::Role => id.parse::<RoleId>().map(drop),
        Kind::ImageSetting => id.parse::<ImageName>().map(drop),
        Kind::AppGroup => id.parse::<GroupId>().map(drop),
        Kind::AppPlane => id.parse::<PlaneId>().map(drop),
        Kind::Tenant => id.parse::<TenantId>().map(drop),
    }?;

    let mut body = Value::Object(fields);
    for pointer in ["/template/url", "/git/url", "/provisioner/tenant_root", "/provisioner/plane_root"] {
        // The server does not know where the file was.
        if let Some(Value::String(url)) = body.pointer_mut(pointer)
            && (url.starts_with("./") || url.starts_with("../"))
        {
            let path = folder.join(&url).canonicalize().with_context(|| format!("cannot find the folder {url}"))?;
            *url = path.to_string_lossy().into_owned();
        }
    }
    Ok(Record { kind, id, body })
}
