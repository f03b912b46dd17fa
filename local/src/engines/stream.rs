//! The table's stream, read from dynoxide's own file. Its API would parse every image, and most are not wanted.

use anyhow::Result;
use rusqlite::Connection;
use serde_json::{Value, json};

use crate::Folder;

/// Without this index dynoxide reads its whole stream at every write.
const INDEX: &str = "CREATE INDEX IF NOT EXISTS tenantry_stream_seq \
                     ON _stream_records(table_name, CAST(sequence_number AS INTEGER))";
/// dynoxide never trims its stream. The sweep at start makes up for old records; the newest keeps the numbering.
const TRIM: &str = "DELETE FROM _stream_records WHERE id < (SELECT MAX(id) FROM _stream_records)";
/// The filters of `infra/control-plane/stream.tf`. Most records do not pass them, and are never written to the file.
const FILTER: &str = r#"
    DROP TRIGGER IF EXISTS tenantry_stream_filter;
    CREATE TRIGGER tenantry_stream_filter BEFORE INSERT ON _stream_records
    WHEN CASE
        WHEN instr(NEW.keys_json, '"METADATA#DEFAULT"')
        THEN instr(NEW.keys_json, '"APP#') OR instr(NEW.keys_json, '"ROLLOUT#')
            OR instr(NEW.new_image, '"status":{"S":"READY"}')
        ELSE instr(NEW.keys_json, '"STATE"') AND instr(NEW.new_image, '"claim":{"NULL":true}')
    END IS NOT TRUE
    BEGIN SELECT RAISE(IGNORE); END"#;
/// With the batch size of that file.
const NEXT_BATCH: &str = "SELECT id, event_id, keys_json, old_image, new_image, event_name FROM _stream_records \
                          WHERE id > ?1 ORDER BY id LIMIT 100";

pub struct Stream {
    connection: Connection,
    delivered: i64,
}

impl Stream {
    /// The table must have been opened.
    pub fn open(folder: &Folder) -> Result<Self> {
        let connection = Connection::open(folder.database())?;
        connection.execute_batch(&format!("{INDEX}; {TRIM}; {FILTER}"))?;
        let delivered =
            connection.query_row("SELECT COALESCE(MAX(id), 0) FROM _stream_records", [], |row| row.get(0))?;
        Ok(Self { connection, delivered })
    }

    /// The next records that a function is to get, in the shape that a Pipe delivers.
    pub fn next_batch(&mut self) -> Result<Vec<Value>> {
        let mut statement = self.connection.prepare_cached(NEXT_BATCH)?;
        let (mut rows, mut records) = (statement.query([self.delivered])?, Vec::new());
        while let Some(row) = rows.next()? {
            let mut record = json!({
                "eventID": row.get::<_, String>(1)?,
                "eventName": row.get::<_, String>(5)?,
                "awsRegion": super::REGION,
                "dynamodb": { "SizeBytes": 0 },
            });
            for (column, name) in (2..).zip(["Keys", "OldImage", "NewImage"]) {
                if let Some(json) = row.get::<_, Option<String>>(column)? {
                    record["dynamodb"][name] = serde_json::from_str(&json)?;
                }
            }
            records.push(record);
            self.delivered = row.get(0)?;
        }
        Ok(records)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_query_that_numbers_a_stream_record_uses_our_index() {
        let root = tempfile::tempdir().unwrap();
        let folder = Folder::lock(root.path()).unwrap();
        crate::engines::dynamodb::Table::open(&folder.database()).unwrap();
        let explain = "EXPLAIN QUERY PLAN SELECT COALESCE(MAX(CAST(sequence_number AS INTEGER)), 0) + 1 \
                       FROM _stream_records WHERE table_name = 't'";
        let plan: String = Stream::open(&folder).unwrap().connection.query_row(explain, [], |row| row.get(3)).unwrap();
        assert!(plan.contains("tenantry_stream_seq"), "{plan}");
    }
}
