//! What goes wrong around Tenantry for a while: Git hosts that are down, and records that cannot be read.

use super::installation::{Installation, PLANES, TENANTS};
use super::table::REQUEST;
use crate::harness::Refusal;

/// Words of the only failures that trouble may cause. An outage causes none.
pub const LASTING: [&str; 2] = ["there is no Git repository", "schema_version 99"];

pub enum Trouble {
    None,
    Git,
    /// With the schema version that the item had.
    Unreadable(String, &'static str, u64),
}

impl Installation {
    pub fn start_trouble(&mut self) -> Trouble {
        let refusal = |path, status| Some(Refusal { path, status, retry_after: None });
        match self.rng.u8(..20) {
            0 => self.host.state().refusal = refusal("template.git", 404),
            1 => self.host.state().refusal = refusal("template.git", 500),
            2 => self.host.state().refusal = refusal("tenants.git", 503),
            3 => self.host.state().refusal = refusal("git-receive-pack", 429),
            4..=5 => self.host.state().dies_in_push = true,
            6 => {
                let plane = self.rng.choice(PLANES).unwrap();
                return self.spoil(format!("PLANE#{plane}"), REQUEST);
            }
            7 => {
                let tenant = self.rng.choice(TENANTS).unwrap();
                return self.spoil(format!("TENANT#{tenant}"), "STATE");
            }
            _ => return Trouble::None,
        }
        let refusal = self.host.state().refusal.map(|refusal| format!("{} answers {}", refusal.path, refusal.status));
        self.note(refusal.unwrap_or("the reply to the next push is lost".into()));
        Trouble::Git
    }

    fn spoil(&mut self, partition: String, sort: &'static str) -> Trouble {
        let item = self.cloud.table.item(&partition, sort);
        let Some(version) = item["schema_version"]["N"].as_str() else { return Trouble::None };
        self.note(format!("{partition} {sort} cannot be read"));
        self.cloud.table.set_schema_version((&partition, sort), 99);
        Trouble::Unreadable(partition, sort, version.parse().unwrap())
    }

    pub fn end_trouble(&mut self, trouble: Trouble) {
        match trouble {
            Trouble::None => return,
            Trouble::Git => {
                let mut host = self.host.state();
                (host.refusal, host.dies_in_push, host.is_down) = (None, false, false);
            }
            Trouble::Unreadable(partition, sort, version) => {
                self.cloud.table.set_schema_version((&partition, sort), version)
            }
        }
        self.note("the trouble is over".into());
    }
}
