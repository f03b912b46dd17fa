use std::str::FromStr;

use jiff::Timestamp;
use jiff::civil::DateTime;
use jiff::tz::Offset;
use serde::Deserialize;

use crate::clip;

/// A time as people write it. Without an offset it is in UTC, and a date alone means the start of that day.
#[derive(Debug, Clone, Copy, PartialEq, Deserialize)]
#[serde(try_from = "String")]
pub struct Moment(pub Timestamp);

#[derive(Debug, thiserror::Error)]
#[error("`{0}` is not a time; write it as 2026-03-01 or 2026-03-01T09:00:00+09:00")]
pub struct BadMoment(String);

impl FromStr for Moment {
    type Err = BadMoment;

    fn from_str(text: &str) -> Result<Self, BadMoment> {
        let in_utc = |_| Offset::UTC.to_timestamp(text.parse::<DateTime>()?);
        // A zone's name with no offset would be dropped, and the time read as UTC.
        let time = if text.contains('[') { text.parse() } else { text.parse().or_else(in_utc) };
        time.map(Self).map_err(|_| BadMoment(clip(text, 60)))
    }
}

impl TryFrom<String> for Moment {
    type Error = BadMoment;

    fn try_from(text: String) -> Result<Self, BadMoment> {
        text.parse()
    }
}
