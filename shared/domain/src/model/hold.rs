use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::ids::DisplayText;
use super::request::Ask;
use crate::Invalid;

/// A pin, a suspension or a freeze: who has stopped something, when, and why.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Hold {
    pub by: String,
    #[schema(value_type = String, format = DateTime)]
    pub at: Timestamp,
    pub reason: DisplayText,
}

impl Hold {
    pub fn new(reason: DisplayText, ask: Ask<'_>) -> Result<Self, Invalid> {
        if reason.as_str().trim().is_empty() {
            return Err(Invalid::new("reason", "say why, for whoever finds it later"));
        }
        Ok(Self { by: ask.by.to_owned(), at: ask.now, reason })
    }
}
