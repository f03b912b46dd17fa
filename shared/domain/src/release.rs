//! The names of release tags: `vX.Y.Z` starts a line, and `vX.Y.Z-fix.YYMMDD[.N]` adds fixes to it.

use std::fmt::{Display, Formatter, Result as FmtResult};
use std::str::FromStr;

use serde::{Serialize, Serializer};

use crate::model::ids::BadName;

/// `YYMMDD`, then `.1`, `.2` and so on for more on one day.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Stamp {
    day: u32,
    repeat: u32,
}

/// A line sorts before its fixes.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct ReleaseTag {
    version: [u32; 3],
    pub fix: Option<Stamp>,
}

impl Stamp {
    /// It sorts after `latest` even if that was made by a clock or a time zone that is ahead.
    pub fn after(latest: Option<Self>, today: jiff::civil::Date) -> Self {
        let [year, month, day] = [today.year() % 100, today.month().into(), today.day().into()].map(i16::unsigned_abs);
        let first = Self { day: u32::from(year) * 10_000 + u32::from(month * 100 + day), repeat: 0 };
        latest.map_or(first, |latest| first.max(Self { repeat: latest.repeat.saturating_add(1), ..latest }))
    }

    pub fn parse(text: &str) -> Option<Self> {
        let (day, repeat) = text.split_once('.').unwrap_or((text, "0"));
        let stamp = Self { day: day.parse().ok()?, repeat: repeat.parse().ok()? };
        (day.len() == 6 && stamp.to_string() == text).then_some(stamp)
    }
}

impl Display for Stamp {
    fn fmt(&self, formatter: &mut Formatter<'_>) -> FmtResult {
        match self.repeat {
            0 => write!(formatter, "{:06}", self.day),
            repeat => write!(formatter, "{:06}.{repeat}", self.day),
        }
    }
}

impl ReleaseTag {
    pub fn line(self) -> Self {
        Self { fix: None, ..self }
    }

    pub fn with_fix(self, stamp: Stamp) -> Self {
        Self { fix: Some(stamp), ..self }
    }

    /// The latest fix tag of this tag's line among `tags`, if that is later than this one.
    pub fn newer_fix(self, tags: impl IntoIterator<Item = Self>) -> Option<Self> {
        tags.into_iter().filter(|tag| tag.line() == self.line() && *tag > self).max()
    }
}

impl FromStr for ReleaseTag {
    type Err = BadName;

    fn from_str(text: &str) -> Result<Self, BadName> {
        let parse = || {
            let (line, fix) = text.split_once("-fix.").map_or((text, None), |(line, fix)| (line, Some(fix)));
            let numbers: Vec<u32> =
                line.strip_prefix('v')?.split('.').map(|it| it.parse().ok()).collect::<Option<_>>()?;
            Some(Self { version: numbers.try_into().ok()?, fix: fix.and_then(Stamp::parse) })
        };
        let tag = parse().filter(|tag| tag.to_string() == text);
        tag.ok_or_else(|| BadName::new(text, "release tag", "use vX.Y.Z, or vX.Y.Z-fix.YYMMDD"))
    }
}

impl Display for ReleaseTag {
    fn fmt(&self, formatter: &mut Formatter<'_>) -> FmtResult {
        let [major, minor, patch] = self.version;
        write!(formatter, "v{major}.{minor}.{patch}")?;
        self.fix.map_or(Ok(()), |stamp| write!(formatter, "-fix.{stamp}"))
    }
}

impl Serialize for ReleaseTag {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn tags_sort_by_their_numbers_and_other_spellings_are_no_tags() {
        let names = [
            "v1.9.0",
            "v1.9.0-fix.261231",
            "v1.9.0-fix.261231.2",
            "v1.9.0-fix.261231.10",
            "v1.9.0-fix.270101",
            "v1.10.0",
        ];
        let tags = names.map(|name| name.parse::<ReleaseTag>().unwrap());
        assert!(tags.is_sorted() && tags.map(|tag| tag.to_string()) == names);
        assert_eq!([0, 4, 5].map(|index| tags[index].newer_fix(tags)), [Some(tags[4]), None, None]);
        for name in ["1.0.0", "v1.0", "v01.0.0", "v1.0.0-rc1", "v1.0.0-fix.2612", "v1.0.0-fix.261231.0", "v+1.0.0"] {
            assert!(name.parse::<ReleaseTag>().is_err(), "{name}");
        }
    }

    #[test]
    fn a_new_stamp_is_always_the_latest() {
        let after = |latest| Stamp::after(Stamp::parse(latest), jiff::civil::date(2026, 3, 4)).to_string();
        assert_eq!(["", "260303.4", "260304", "260305.9"].map(after), ["260304", "260304", "260304.1", "260305.10"]);
    }
}
