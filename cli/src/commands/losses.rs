//! Showing what a change would cost, before it is made.

use std::io::IsTerminal;

use anyhow::{Result, ensure};
use tenantry_api::model::LossList;
use tenantry_domain::join;

use crate::output::{bullets, printable};

#[derive(Default, clap::Args)]
pub struct Consent {
    /// Allow deleting volume claims and hand edits, and removing every app
    #[arg(long)]
    pub confirm_removal: bool,
}

impl Consent {
    /// Prints the losses. A person at a terminal is asked about hand edits. Volume claims are for the API to refuse.
    pub fn seek(&self, losses: &LossList) -> Result<()> {
        describe(losses).iter().for_each(|section| eprintln!("{}\n", printable(section)));
        let is_refused_anyway = !losses.confirmations.is_empty();
        if losses.lost_edit_count > 0 && !self.confirm_removal && !is_refused_anyway && std::io::stdin().is_terminal() {
            eprint!("Drop these hand edits? [y/N] ");
            let mut answer = String::new();
            std::io::stdin().read_line(&mut answer)?;
            ensure!(["y", "yes"].contains(&answer.trim().to_lowercase().as_str()), "nothing was changed");
        }
        Ok(())
    }
}

pub fn describe(losses: &LossList) -> Vec<String> {
    let edits = losses.lost_edits.iter().map(|it| format!("{}, {}: {}", it.tenant, it.app, join(&it.files)));
    let unlisted = Some(losses.lost_edit_count - losses.lost_edits.len()).filter(|&count| count > 0);
    let sections = [
        bullets("Hand edits that would be lost", edits.chain(unlisted.map(|count| format!("{count} more")))),
        bullets("Needs --confirm-removal", losses.confirmations.clone()),
        bullets("Not read", losses.unread.clone()),
    ];
    sections.into_iter().flatten().collect()
}
