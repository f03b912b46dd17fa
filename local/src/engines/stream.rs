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
/// The filters and the batch size of `infra/control-plane/stream.tf`.
const NEXT_BATCH: &str = r#"
    SELECT id, event_id, keys_json, old_image, new_image, event_name FROM _stream_records
    WHERE id > ?1 AND id <= ?2 AND CASE
        WHEN instr(keys_json, '"METADATA#DEFAULT"')
        THEN instr(keys_json, '"APP#') OR instr(keys_json, '"ROLLOUT#') OR instr(new_image, '"status":{"S":"READY"}')
        ELSE instr(keys_json, '"STATE"') AND instr(new_image, '"claim":{"NULL":true}')
    END
    ORDER BY id LIMIT 100"#;

pub struct Stream {
    connection: Connection,
    delivered: i64,
}

impl Stream {
    /// The table must have been opened.
    pub fn open(folder: &Folder) -> Result<Self> {
        let connection = Connection::open(folder.database())?;
        connection.execute_batch(&format!("{INDEX}; {TRIM}"))?;
        Ok(Self { connection, delivered: 0 })
    }

    /// The next records that a function is to get, in the shape that a Pipe delivers.
    pub fn next_batch(&mut self) -> Result<Vec<Value>> {
        let newest = "SELECT COALESCE(MAX(id), 0) FROM _stream_records";
        let newest: i64 = self.connection.query_row(newest, [], |row| row.get(0))?;
        let mut statement = self.connection.prepare_cached(NEXT_BATCH)?;
        let (mut rows, mut records) = (statement.query([self.delivered, newest])?, Vec::new());
        self.delivered = newest;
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
