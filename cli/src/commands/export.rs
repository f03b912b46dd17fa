use anyhow::Result;
use tenantry_api::model::ExportedRecord;

use super::Context;
use crate::output::Output;

pub async fn run(Context { api, out }: &Context) -> Result<()> {
    let records: Vec<ExportedRecord> = api.list(&["export"], &[]).await?;
    // Not through `Output::say`, which would blank a control character in a value. YAML escapes it.
    let text = match out {
        Output::Json => serde_json::to_string_pretty(&records)? + "\n",
        _ => records.iter().map(serde_saphyr::to_string).collect::<Result<Vec<_>, _>>()?.join("---\n"),
    };
    Ok(std::io::Write::write_all(&mut std::io::stdout(), text.as_bytes())?)
}
