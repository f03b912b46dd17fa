//! Release lines and site branches, for customers who stay on one version. `docs/reference/sites.md` is the manual.
//!
//! Everything works offline in a checkout, through the user's own `git`. New commits are made in a scratch work tree,
//! and refs move last, so a command that fails has nothing to clean up.

mod backport;
mod check;
mod cut;
mod export;
mod fixes;
mod git;
mod layout;
mod masking;
mod merge;
mod onboard;
mod outcome;
mod packing;
mod refs;
mod render;
mod secrets;
mod status;
mod upgrade;

pub use backport::Backport;
pub use check::Checked;
pub use export::Export;
pub use git::Git as Checkout;
pub use onboard::EnvChoice;
pub use outcome::{Mode, Outcome};
pub use refs::Target;
pub use status::SiteStatus;
